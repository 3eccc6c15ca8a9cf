#include "runtime/sim/tensor_cores.h"

#include <weft/half.h>

#include <array>
#include <cstring>

#include "runtime/sim/accesses.h"
#include "runtime/sim/fault.h"
#include "runtime/sim/launch.h"

namespace weft::sim {
namespace {

struct MatrixLoad {
  uint16_t* registers;
  const void* row;
  int count;
  bool is_transposed;
};

void distribute_rows(Launch& /*launch*/, const Meeting& meeting) {
  for (int lane = 0; lane < warp_lanes; ++lane) {
    const MatrixLoad& self = meeting.of<MatrixLoad>(lane);
    for (int i = 0; i < 2 * self.count; ++i) {
      int row = lane / 4;
      int column = (2 * (lane % 4)) + (i % 2);
      if (self.is_transposed) {
        std::swap(row, column);
      }
      const void* source = meeting.of<MatrixLoad>((8 * (i / 2)) + row).row;
      std::memcpy(self.registers + i, static_cast<const uint16_t*>(source) + column, 2);
    }
  }
}

struct Product {
  void* c;
  const void* a;
  const void* b;
  Operand a_type;
  Operand b_type;
};

template <class T>
T element_at(const void* fragment, int i) {
  T value;
  std::memcpy(&value, static_cast<const T*>(fragment) + i, sizeof value);
  return value;
}

template <class Half>
float half_at(const void* fragment, int i) {
  return static_cast<float>(Half::from_bits(element_at<uint16_t>(fragment, i)));
}

template <class Byte>
uint32_t byte_at(const void* fragment, int i) {
  return static_cast<uint32_t>(int{element_at<Byte>(fragment, i)});
}

/// `Packed` elements fill a register. Integers are unsigned here so that they wrap.
template <class Sum, int Packed, Sum (*ReadA)(const void*, int), Sum (*ReadB)(const void*, int)>
void multiply(const Meeting& meeting) {
  constexpr int depth = 8 * Packed;
  std::array<std::array<Sum, depth>, 16> a;
  std::array<std::array<Sum, 8>, depth> b;
  std::array<std::array<Sum, 8>, 16> c;
  for (int lane = 0; lane < warp_lanes; ++lane) {
    const Product& self = meeting.of<Product>(lane);
    const int group = lane / 4;
    const int member = lane % 4;
    for (int i = 0; i < 4 * Packed; ++i) {
      const int word = i / Packed;
      a[group + (8 * (word % 2))][(Packed * (member + (4 * (word / 2)))) + (i % Packed)] =
          ReadA(self.a, i);
    }
    for (int i = 0; i < 2 * Packed; ++i) {
      b[(Packed * (member + (4 * (i / Packed)))) + (i % Packed)][group] = ReadB(self.b, i);
    }
    for (int i = 0; i < 4; ++i) {
      c[group + (8 * (i / 2))][(2 * member) + (i % 2)] = element_at<Sum>(self.c, i);
    }
  }
  for (int k = 0; k < depth; ++k) {
    for (int row = 0; row < 16; ++row) {
      for (int column = 0; column < 8; ++column) {
        c[row][column] += a[row][k] * b[k][column];
      }
    }
  }
  for (int lane = 0; lane < warp_lanes; ++lane) {
    auto* sums = static_cast<Sum*>(meeting.of<Product>(lane).c);
    for (int i = 0; i < 4; ++i) {
      std::memcpy(sums + i, &c[(lane / 4) + (8 * (i / 2))][(2 * (lane % 4)) + (i % 2)],
                  sizeof(Sum));
    }
  }
}

template <class A>
void multiply_bytes(const Meeting& meeting, Operand b_type) {
  if (b_type == Operand::I8) {
    multiply<uint32_t, 4, byte_at<A>, byte_at<int8_t>>(meeting);
  } else {
    multiply<uint32_t, 4, byte_at<A>, byte_at<uint8_t>>(meeting);
  }
}

void multiply_fragments(Launch& launch, const Meeting& meeting) {
  launch.count(&KernelCounts::mma);
  const Product& first = meeting.of<Product>(0);
  switch (first.a_type) {
    case Operand::F16:
      return multiply<float, 2, half_at<Float16>, half_at<Float16>>(meeting);
    case Operand::BF16:
      return multiply<float, 2, half_at<BFloat16>, half_at<BFloat16>>(meeting);
    case Operand::I8:
      return multiply_bytes<int8_t>(meeting, first.b_type);
    case Operand::U8:
      return multiply_bytes<uint8_t>(meeting, first.b_type);
  }
}

}  // namespace

void load_matrices(void* registers, Place row, int count, bool is_transposed) {
  static constexpr Collective collective{"load_matrices", true, distribute_rows};
  if (row.region->space() != Space::Shared) {
    throw Fault(Result::IllegalAddress, "`load_matrices` reads only shared memory");
  }
  Block& block = *row.region->launch->block;
  MatrixLoad operands{static_cast<uint16_t*>(registers),
                      block.lane() < 8 * count ? load<16>(row) : nullptr, count, is_transposed};
  block.meet(collective, all_lanes, &operands);
}

void mma(Launch* launch, void* c, const void* a, const void* b, Operand a_type, Operand b_type) {
  static constexpr Collective collective{"mma", true, multiply_fragments};
  Product operands{c, a, b, a_type, b_type};
  launch->block->meet(collective, all_lanes, &operands);
}

}  // namespace weft::sim
