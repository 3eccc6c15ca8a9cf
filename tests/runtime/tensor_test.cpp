#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include <weft/view.h>

#include "runtime/abi.h"

namespace weft {
namespace {

#define ASSERT_SAME_FIELD(field)                                            \
  static_assert(offsetof(weft_tensor, field) == offsetof(DLTensor, field)); \
  static_assert(sizeof(std::declval<weft_tensor>().field) == sizeof(std::declval<DLTensor>().field))
ASSERT_SAME_FIELD(device.device_type);
ASSERT_SAME_FIELD(device.device_id);
ASSERT_SAME_FIELD(ndim);
ASSERT_SAME_FIELD(dtype.code);
ASSERT_SAME_FIELD(dtype.bits);
ASSERT_SAME_FIELD(dtype.lanes);
ASSERT_SAME_FIELD(byte_offset);
static_assert(offsetof(weft_tensor, data) == offsetof(DLTensor, data));
static_assert(offsetof(weft_tensor, shape) == offsetof(DLTensor, shape));
static_assert(offsetof(weft_tensor, strides) == offsetof(DLTensor, strides));
static_assert(sizeof(weft_tensor) == sizeof(DLTensor));
static_assert(+WEFT_CPU == kDLCPU && +WEFT_INT == kDLInt && +WEFT_UINT == kDLUInt &&
              +WEFT_FLOAT == kDLFloat && +WEFT_BFLOAT == kDLBfloat);

TEST(View, DescribesAndIndexesItsMemory) {
  std::array<int16_t, 6> values{0, 1, 2, 3, 4, 5};
  const View<const int16_t, 2> rows = View(values.data(), {2, 3});
  const View columns(values.data(), {3, 2}, {1, 3});
  EXPECT_EQ(rows(1, 0), 3);
  EXPECT_EQ(columns(1, 0), 1);
  EXPECT_EQ(View(&values[4])(), 4);
  const weft_tensor tensor = rows.descriptor();
  EXPECT_EQ(tensor.ndim, 2);
  EXPECT_EQ(tensor.dtype.code, WEFT_INT);
  EXPECT_EQ(tensor.dtype.bits, 16);
  EXPECT_EQ(tensor.strides[0], 3);
}

/// Every value survives a round trip, and every gap between neighbours rounds to the nearest.
template <class Short>
void expect_exact_rounding(uint16_t infinity) {
  const auto value_of = [](int bits) { return double{float{Short::from_bits(bits)}}; };
  for (int bits = 0; bits < infinity; ++bits) {
    const double low = value_of(bits);
    const double step = bits + 1 < infinity ? value_of(bits + 1) - low : low - value_of(bits - 1);
    const double middle = low + step / 2;
    ASSERT_EQ(Short(low).bits(), bits);
    ASSERT_EQ(Short(-low).bits(), bits | 0x8000);
    ASSERT_EQ(Short(std::nextafter(middle, 0)).bits(), bits);
    ASSERT_EQ(Short(middle).bits(), bits + bits % 2);
    ASSERT_EQ(Short(std::nextafter(middle, INFINITY)).bits(), bits + 1);
  }
  EXPECT_EQ(value_of(infinity), INFINITY);
  EXPECT_EQ(Short(1e300).bits(), infinity);
  EXPECT_EQ(Short(1e-320).bits(), 0);
  EXPECT_TRUE(std::isnan(float{Short(NAN)}));
}

TEST(ShortFloats, RoundToNearestEven) {
  EXPECT_EQ(Float16(1.5).bits(), 0x3e00);
  EXPECT_EQ(BFloat16(1.5).bits(), 0x3fc0);
  expect_exact_rounding<Float16>(0x7c00);
  expect_exact_rounding<BFloat16>(0x7f80);
}

using View3 = View<int32_t, 3>;

View3 random_view(std::mt19937& random, std::vector<int32_t>& memory) {
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  return {memory.data() + memory.size() / 2 + pick(-20, 20),
          {pick(1, 3), pick(1, 3), pick(1, 4)},
          {pick(-3, 3) * 16, pick(-12, 12), pick(-2, 2)}};
}

std::vector<int32_t*> addresses(const View3& view) {
  std::vector<int32_t*> result;
  for (int i = 0; i < view.shape()[0]; ++i) {
    for (int j = 0; j < view.shape()[1]; ++j) {
      for (int k = 0; k < view.shape()[2]; ++k) {
        result.push_back(&view(i, j, k));
      }
    }
  }
  return result;
}

int32_t accept(weft_rt_operand* operands, int position, const View3& view, int32_t access) {
  const weft_tensor tensor = view.descriptor();
  return weft_rt_accept(operands, position, &tensor, "", "t", std::bit_cast<uint32_t>(tensor.dtype),
                        3, access);
}

TEST(Operands, AreCopiedFaithfullyAndNeverOverlapUnnoticed) {
  std::mt19937 random(1);
  std::vector<int32_t> memory(400);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::iota(memory.begin(), memory.end(), 1);
    const View3 input = random_view(random, memory);
    const View3 output = random_view(random, memory);
    std::array<weft_rt_operand, 2> operands{};
    ASSERT_EQ(accept(operands.data(), 0, input, WEFT_RT_READ), 0);
    ASSERT_EQ(accept(operands.data(), 1, output, WEFT_RT_READ_WRITE), 0);
    if (weft_rt_open(operands.data(), 2) != 0) {
      continue;
    }
    ++accepted;
    const std::vector<int32_t*> read = addresses(input);
    std::set<int32_t*> taken(read.begin(), read.end());
    const auto* compact_input = reinterpret_cast<int32_t*>(operands[0].data);
    for (const int32_t* address : read) {
      ASSERT_EQ(*compact_input++, *address);
    }
    auto* compact_output = reinterpret_cast<int32_t*>(operands[1].data);
    std::vector<int32_t> expected = memory;
    for (int32_t* address : addresses(output)) {
      ASSERT_TRUE(taken.insert(address).second);
      expected[address - memory.data()] *= -1;
      *compact_output++ *= -1;
    }
    weft_rt_close(operands.data(), 2, WEFT_OK);
    ASSERT_EQ(memory, expected);
  }
  EXPECT_GT(accepted, 500);
}

TEST(Operands, CopyAWideTransposeInBands) {
  std::vector<int32_t> memory(3 * 150);
  std::iota(memory.begin(), memory.end(), 0);
  const View3 transposed(memory.data(), {1, 3, 150}, {0, 1, 3});
  weft_rt_operand operand{};
  ASSERT_EQ(accept(&operand, 0, transposed, WEFT_RT_READ), 0);
  ASSERT_EQ(weft_rt_open(&operand, 1), 0);
  const auto* compact = reinterpret_cast<int32_t*>(operand.data);
  for (const int32_t* address : addresses(transposed)) {
    ASSERT_EQ(*compact++, *address);
  }
  weft_rt_close(&operand, 1, WEFT_OK);
}

}  // namespace
}  // namespace weft
