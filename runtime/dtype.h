// The element types of the language, as descriptors spell them.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include <weft/runtime.h>

constexpr bool operator==(weft_dtype a, weft_dtype b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

namespace weft::runtime {

struct NamedDtype {
  const char* name;
  weft_dtype dtype;
};

inline constexpr auto dtypes = std::to_array<NamedDtype>({
    {"bool", {WEFT_BOOL, 8, 1}},
    {"i8", {WEFT_INT, 8, 1}},
    {"i16", {WEFT_INT, 16, 1}},
    {"i32", {WEFT_INT, 32, 1}},
    {"i64", {WEFT_INT, 64, 1}},
    {"u8", {WEFT_UINT, 8, 1}},
    {"u16", {WEFT_UINT, 16, 1}},
    {"u32", {WEFT_UINT, 32, 1}},
    {"u64", {WEFT_UINT, 64, 1}},
    {"f16", {WEFT_FLOAT, 16, 1}},
    {"bf16", {WEFT_BFLOAT, 16, 1}},
    {"f32", {WEFT_FLOAT, 32, 1}},
    {"f64", {WEFT_FLOAT, 64, 1}},
});

/// Such as "f32", or null for a type that the language does not have.
constexpr const char* name_of(weft_dtype dtype) {
  for (const NamedDtype& entry : dtypes) {
    if (entry.dtype == dtype) {
      return entry.name;
    }
  }
  return nullptr;
}

constexpr std::optional<weft_dtype> dtype_named(std::string_view name) {
  for (const NamedDtype& entry : dtypes) {
    if (entry.name == name) {
      return entry.dtype;
    }
  }
  return std::nullopt;
}

}  // namespace weft::runtime
