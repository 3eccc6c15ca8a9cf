#include "runtime/strides.h"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdlib>
#include <cstring>

#include "runtime/error.h"

namespace weft::runtime {
namespace {

struct Axis {
  int64_t extent;
  int64_t stride;  // In the caller's tensor, in bytes.
  int64_t compact_stride;

  /// From its first element to its last.
  int64_t span() const { return (extent - 1) * std::abs(stride); }
};

/// The dimensions of an accepted operand, innermost first. Those of extent 1 are left out, since
/// their strides mean nothing.
class Axes {
 public:
  explicit Axes(const weft_rt_operand& operand) {
    int64_t compact = operand.element_bytes;
    for (int dimension = operand.rank - 1; dimension >= 0; --dimension) {
      const int64_t extent = operand.shape[dimension];
      if (extent > 1) {
        const int64_t stride = operand.strides != nullptr
                                   ? operand.strides[dimension] * operand.element_bytes
                                   : compact;
        axes_[count_++] = {extent, stride, compact};
        compact *= extent;
      }
    }
  }

  const Axis* begin() const { return axes_.data(); }
  const Axis* end() const { return axes_.data() + count_; }
  int count() const { return count_; }

 private:
  std::array<Axis, max_rank> axes_{};
  int count_ = 0;
};

/// Modulo `period`, an operand's bytes lie in a window of this width that starts at `low`.
int64_t window_width(const weft_rt_operand& operand, int64_t period) {
  int64_t width = operand.element_bytes;
  for (const Axis& axis : Axes(operand)) {
    width += axis.stride % period != 0 ? axis.span() : 0;
  }
  return width;
}

bool have_disjoint_windows(const weft_rt_operand& a, const weft_rt_operand& b, int64_t period) {
  const auto phase = [&](uintptr_t address) { return static_cast<int64_t>(address % period); };
  const int64_t gap = (phase(b.low) - phase(a.low) + period) % period;
  return window_width(a, period) <= gap && gap + window_width(b, period) <= period;
}

enum class Direction : uint8_t { ToCompact, ToStrided };

template <size_t Bytes>
void copy_elements(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step, from + i * from_step, Bytes);
  }
}

void copy_row(const Axis& row, char* strided, char* compact, Direction direction) {
  const bool inward = direction == Direction::ToCompact;
  char* to = inward ? compact : strided;
  const char* from = inward ? strided : compact;
  const int64_t bytes = row.compact_stride;
  if (row.stride == bytes) {
    std::memcpy(to, from, row.extent * bytes);
    return;
  }
  const auto copy = bytes == 1   ? copy_elements<1>
                    : bytes == 2 ? copy_elements<2>
                    : bytes == 4 ? copy_elements<4>
                                 : copy_elements<8>;
  copy(to, inward ? bytes : row.stride, from, inward ? row.stride : bytes, row.extent);
}

/// Goes through a plane in bands of columns, so that a transposed tensor's cache lines serve the
/// next rows before they are evicted.
void copy_plane(const Axis& row, const Axis& column, char* strided, char* compact,
                Direction direction) {
  const int64_t band = std::abs(column.stride) < std::abs(row.stride) ? 64 : row.extent;
  for (int64_t start = 0; start < row.extent; start += band) {
    const Axis part{std::min(band, row.extent - start), row.stride, row.compact_stride};
    for (int64_t i = 0; i < column.extent; ++i) {
      copy_row(part, strided + i * column.stride + start * row.stride,
               compact + i * column.compact_stride + start * row.compact_stride, direction);
    }
  }
}

void copy_axes(const Axis* axes, int count, char* strided, char* compact, Direction direction) {
  if (count == 1) {
    copy_row(axes[0], strided, compact, direction);
  } else if (count == 2) {
    copy_plane(axes[0], axes[1], strided, compact, direction);
  } else {
    const Axis& outer = axes[count - 1];
    for (int64_t i = 0; i < outer.extent; ++i) {
      copy_axes(axes, count - 1, strided + i * outer.stride, compact + i * outer.compact_stride,
                direction);
    }
  }
}

/// A strided operand has at least one axis: a single element counts as compact.
void copy(const weft_rt_operand& operand, Direction direction) {
  const Axes axes(operand);
  copy_axes(axes.begin(), axes.count(), operand.origin, operand.data, direction);
}

}  // namespace

std::optional<Reach> reach_of(const weft_rt_operand& operand) {
  Reach reach{0, operand.element_bytes};
  for (int dimension = 0; dimension < operand.rank; ++dimension) {
    const int64_t last = (operand.shape[dimension] - 1) * operand.element_bytes;
    int64_t offset = 0;
    if (__builtin_mul_overflow(last, operand.strides[dimension], &offset) || offset < -max_bytes ||
        offset > max_bytes) {
      return std::nullopt;
    }
    (offset < 0 ? reach.below : reach.above) += std::abs(offset);
  }
  return reach;
}

bool may_overlap_itself(const weft_rt_operand& operand) {
  const Axes axes(operand);
  return std::ranges::any_of(axes, [&](const Axis& axis) {
    // One step must clear everything that the axes with smaller steps cover.
    int64_t covered = operand.element_bytes;
    for (const Axis& other : axes) {
      if (&other != &axis && std::abs(other.stride) <= std::abs(axis.stride)) {
        covered += other.span();
      }
    }
    return std::abs(axis.stride) < covered;
  });
}

bool are_interleaved(const weft_rt_operand& a, const weft_rt_operand& b) {
  const auto separates = [&](const Axis& axis) {
    return axis.stride != 0 && have_disjoint_windows(a, b, std::abs(axis.stride));
  };
  return std::ranges::any_of(Axes(a), separates) || std::ranges::any_of(Axes(b), separates);
}

int32_t make_compact(weft_rt_operand& operand) {
  void* memory = weft_rt_allocate(operand.bytes);
  if (memory == nullptr) {
    return fail(operand, WEFT_OUT_OF_MEMORY,
                "is strided, and there is no memory for a compact copy of %" PRId64 " bytes",
                operand.bytes);
  }
  operand.data = static_cast<char*>(memory);
  if ((operand.access & WEFT_RT_READ) != 0) {
    copy(operand, Direction::ToCompact);
  }
  return WEFT_OK;
}

void copy_back(const weft_rt_operand& operand) {
  copy(operand, Direction::ToStrided);
}

}  // namespace weft::runtime
