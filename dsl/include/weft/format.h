// How a sparse tensor is stored: the text's `as`, `index` and `fill`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <weft/expr.h>

namespace weft {

namespace detail {
struct FormatReader;
}

enum class Level : uint8_t { Dense, Compressed, Singleton, Bitmap, Hash };

/// A value, as in `csr`, `bsr(4, 4)` or `csc.index(i64).fill(INFINITY)`. Whether it suits a tensor
/// is checked with the kernel.
class Format {
 public:
  /// Of a dense tensor.
  Format() = default;
  /// One that has a name in the text, such as "csr".
  explicit Format(const char* name) noexcept : name_(name) {}

  /// The dimension that each level holds, outermost first.
  [[nodiscard]] Format order(std::vector<int64_t> dimensions) const;
  /// The type of starts and coordinates: `i32`, the default, or `i64`.
  [[nodiscard]] Format index(Type type) const;
  /// The number or bool that an absent entry has. The default is 0.
  [[nodiscard]] Format fill(const Operand& value) const;

 private:
  friend struct detail::FormatReader;
  friend Format levels(std::vector<Level> kinds);
  friend Format bsr(int64_t rows, int64_t columns);

  const char* name_ = nullptr;  // Empty for a list of levels.
  std::vector<Level> levels_;
  std::vector<int64_t> block_;
  std::vector<int64_t> order_;
  std::optional<Type> index_;
  std::optional<Expr> fill_;
};

inline const Format csr{"csr"}, csc{"csc"}, dcsr{"dcsr"}, coo{"coo"}, csf{"csf"};

/// CSR over dense blocks.
Format bsr(int64_t rows, int64_t columns);

/// One level for each dimension, outermost first: `levels({Level::Dense, Level::Hash})`.
Format levels(std::vector<Level> kinds);

}  // namespace weft
