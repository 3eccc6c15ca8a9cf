#include "tools/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/interpreter/value.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;

constexpr int64_t max_listed_elements = 16;

std::string statistics(ir::Type type, const io::Array& array) {
  long double least = std::numeric_limits<long double>::infinity();
  long double greatest = -least;
  long double total = 0;
  int64_t nans = 0;
  for (int64_t position = 0; position < array.size(); ++position) {
    const long double value =
        interpreter::to_real(type, interpreter::load(type, array.data(), position));
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    total += value;
  }
  if (nans == array.size()) {
    return "all NaN";
  }
  const auto show = [&](long double value) {
    return interpreter::to_string(type, interpreter::from_real(type, value));
  };
  return fmt::format("min {}, max {}, mean {:.6g}{}", show(least), show(greatest),
                     static_cast<double>(total / (array.size() - nans)),
                     nans > 0 ? fmt::format(", and {} NaN", nans) : "");
}

}  // namespace

std::string summary(const ir::Symbol& result, const io::Array& array) {
  const ir::Type type = result.type();
  const bool is_scalar = array.shape().empty();
  const std::string heading = fmt::format("{}: {}{}", result.name(), ir::to_string(type),
                                          is_scalar ? "" : io::bracketed(array.shape()));
  if (array.size() > max_listed_elements) {
    return fmt::format("{}, {}", heading, statistics(type, array));
  }
  std::string elements;
  for (int64_t position = 0; position < array.size(); ++position) {
    elements += position == 0 ? "" : ", ";
    elements += interpreter::to_string(type, interpreter::load(type, array.data(), position));
  }
  return fmt::format("{} = {}", heading, is_scalar ? elements : "[" + elements + "]");
}

std::string summary(const ir::Tensor& result, const io::Entries& entries) {
  const ir::Type type = result.symbol.type();
  const interpreter::Value fill = interpreter::from_constant(result.fill);
  const std::string heading =
      fmt::format("{}: {}{}{}, {} stored", result.symbol.name(), ir::to_string(type),
                  io::bracketed(entries.shape),
                  fill != 0 ? " fill " + interpreter::to_string(type, fill) : "", entries.size());
  if (entries.size() > max_listed_elements) {
    return fmt::format("{}, {}", heading, statistics(type, entries.values));
  }
  std::string listed;
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    const interpreter::Value value = interpreter::load(type, entries.values.data(), entry);
    listed += fmt::format("{}{}: {}", entry == 0 ? "" : ", ", io::bracketed(entries.point(entry)),
                          interpreter::to_string(type, value));
  }
  return fmt::format("{} = {{{}}}", heading, listed);
}

}  // namespace weft::tools
