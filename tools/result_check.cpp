#include "tools/result_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "ir/interpreter/value.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;

/// Another order of a sum moves it by a few units in the last place of its larger terms. So a
/// difference is measured against the element plus a typical one, in case it has cancelled.
double tolerance_for(ir::Scalar scalar) {
  switch (scalar) {
    case ir::Scalar::F64:
      return 1e-9;
    case ir::Scalar::F32:
      return 1e-3;
    case ir::Scalar::F16:
      return 1e-2;
    default:
      return 5e-2;
  }
}

double real_at(ir::Type type, const io::Array& array, int64_t position) {
  if (type == ir::Scalar::F32) {
    return array.elements<float>()[position];
  }
  return static_cast<double>(
      interpreter::to_real(type, interpreter::load(type, array.data(), position)));
}

/// The mean magnitude of a sample of the finite elements that are not 0.
double typical_magnitude(ir::Type type, const io::Array& array) {
  constexpr int64_t samples = 4099;
  double total = 0;
  double count = 0;
  for (int64_t position = 0; position < array.size(); position += (array.size() / samples) | 1) {
    if (const double magnitude = std::abs(real_at(type, array, position));
        std::isfinite(magnitude) && magnitude > 0) {
      total += magnitude;
      ++count;
    }
  }
  return count > 0 ? total / count : 0;
}

std::optional<int64_t> first_difference(ir::Type type, const io::Array& expected,
                                        const io::Array& actual) {
  if (expected.size() == 0 || std::memcmp(expected.data(), actual.data(), actual.bytes()) == 0) {
    return std::nullopt;
  }
  if (!type.is_float()) {
    const std::byte* start = actual.data();
    return (std::mismatch(start, start + actual.bytes(), expected.data()).first - start) /
           type.bytes();
  }
  const double typical = typical_magnitude(type, expected);
  const double tolerance = tolerance_for(type.scalar);
  for (int64_t position = 0; position < expected.size(); ++position) {
    const double wanted = real_at(type, expected, position);
    const double got = real_at(type, actual, position);
    const bool agrees = std::isfinite(wanted)
                            ? std::abs(got - wanted) <= tolerance * (std::abs(wanted) + typical)
                            : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!agrees) {
      return position;
    }
  }
  return std::nullopt;
}

void require_same(const ir::Symbol& result, const io::Array& expected, const io::Array& actual) {
  const ir::Type type = result.type();
  if (const std::optional<int64_t> position = first_difference(type, expected, actual)) {
    const auto text = [&](const io::Array& array) {
      return interpreter::to_string(type, interpreter::load(type, array.data(), *position));
    };
    throw Error(fmt::format("element {} of `{}` is {}, where the model's pick gives {}", *position,
                            result.name(), text(actual), text(expected)));
  }
}

}  // namespace

ResultCheck::ResultCheck(Call& call) : call_(call) {
  for (const auto& [symbol, tensor] : call.generic().tensors) {
    if (tensor.role == ir::Role::InOut) {
      initial_[symbol] = call.array(symbol);
    }
  }
}

void ResultCheck::verify(const std::function<void()>& run) {
  const ir::Program& program = call_.generic();
  for (const ir::Symbol& result : results_of(program)) {
    if (initial_.contains(result)) {
      std::copy_n(initial_[result].data(), initial_[result].bytes(), call_.array(result).data());
    } else if (!program.tensor(result).format) {
      // Every float type reads this as NaN.
      std::fill_n(call_.array(result).data(), call_.array(result).bytes(), std::byte{0xff});
    }
  }
  run();
  for (const ir::Symbol& result : results_of(program)) {
    const bool is_sparse = program.tensor(result).format.has_value();
    const io::Entries entries = is_sparse ? call_.entries(result) : io::Entries();
    const io::Array& values = is_sparse ? entries.values : call_.array(result);
    if (!expected_.contains(result)) {
      expected_[result] = {.coordinates = entries.coordinates, .values = values};
    } else if (entries.coordinates != expected_[result].coordinates) {
      throw Error(
          fmt::format("`{}` stores other entries than with the model's pick", result.name()));
    } else {
      require_same(result, expected_[result].values, values);
    }
  }
}

}  // namespace weft::tools
