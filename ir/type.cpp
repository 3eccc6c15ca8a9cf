#include "ir/type.h"

#include <array>

namespace weft::ir {
namespace {

struct ScalarInfo {
  std::string_view name;
  int bytes;
};

constexpr std::array<ScalarInfo, 15> scalars{{
    {"bool", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
    {"index", 8},
    {"handle", 8},
}};

}  // namespace

int Type::bytes() const {
  return scalars[static_cast<size_t>(scalar)].bytes;
}

std::string to_string(Type type) {
  const std::string name(scalars[static_cast<size_t>(type.scalar)].name);
  return type.is_vector() ? name + "x" + std::to_string(type.lanes) : name;
}

std::optional<Scalar> scalar_named(std::string_view name) {
  for (size_t i = 0; i <= static_cast<size_t>(Scalar::F64); ++i) {
    if (scalars[i].name == name) {
      return static_cast<Scalar>(i);
    }
  }
  return std::nullopt;
}

}  // namespace weft::ir
