#include "codegen/sparse/device_list.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "codegen/sparse/levels.h"
#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"
#include "runtime/dtype.h"
#include "runtime/gpu/sparse/kernels.h"
#include "runtime/sparse_abi.h"

namespace weft::codegen {
namespace {

using namespace ir;
using runtime::gpu::Combine;

Expr dtype_of(Type type) {
  return int32(std::bit_cast<uint32_t>(runtime::dtype_named(to_string(type)).value()));
}

Combine combine_for(Op op) {
  switch (op) {
    case Op::Add:
      return Combine::Add;
    case Op::Mul:
      return Combine::Multiply;
    case Op::Min:
      return Combine::Min;
    case Op::Max:
      return Combine::Max;
    case Op::BitAnd:
      return Combine::And;
    case Op::BitOr:
      return Combine::Or;
    default:
      internal_error("a reduction combines by an operation that lists do not have");
  }
}

Stmt appended(const Symbol& list, std::vector<Expr> coordinates, const Expr& value) {
  coordinates.insert(coordinates.begin(), address_of(list));
  coordinates.push_back(value);
  return {Evaluate{call(Scalar::I32, std::string(append_marker), std::move(coordinates))}};
}

Expr tensor_of(const Symbol& list, Block& block) {
  return named(list.name() + "_tensor",
               call(Scalar::Handle, "weft_rt_gpu_listed", {address_of(list)}), block);
}

}  // namespace

DeviceList::DeviceList(const Symbol& tensor, const Format& format, const Expr& fill,
                       const std::vector<Expr>& shape, const Expr& arena, Block& block)
    : list_(tensor.name(), Scalar::Handle), format_(format) {
  const Expr extents = index_array(tensor.name() + "_shape", shape, block);
  block.push_back(
      {Let{list_, call(Scalar::Handle, "weft_rt_gpu_start_list",
                       {arena, text(encoded(format)), int32(Type(format.index_type).bits()),
                        dtype_of(tensor.type()), bits_of(fill), extents})}});
}

Stmt DeviceList::append(const std::vector<Expr>& point, const Expr& value) const {
  std::vector<Expr> coordinates;
  for (const LevelFormat& level : format_.levels) {
    coordinates.push_back(cast(format_.index_type, part_of(point[level.dimension], level)));
  }
  return appended(list_, std::move(coordinates), value);
}

Expr DeviceList::finish(const Expr& output, Block& block) const {
  block.push_back(
      {Evaluate{call(Scalar::I32, "weft_rt_gpu_finish_list",
                     {address_of(list_), output ? output : constant(Scalar::Handle, 0)})}});
  return tensor_of(list_, block);
}

DeviceTotals::DeviceTotals(const Symbol& tensor, Type type, Op combine, size_t keys,
                           const Expr& arena, Block& block)
    : list_(tensor.name() + "_terms", Scalar::Handle),
      row_(tensor.name() + "_row", Scalar::Index),
      type_(type),
      keys_(keys) {
  const auto levels = static_cast<int64_t>(1 + std::max<size_t>(keys, 1));
  block.push_back({Let{list_, call(Scalar::Handle, "weft_rt_gpu_start_totals",
                                   {arena, int32(levels), dtype_of(type),
                                    int32(static_cast<int>(combine_for(combine)))})}});
  block.push_back({Let{row_, call(Scalar::Index, std::string(row_marker), {address_of(list_)})}});
}

Stmt DeviceTotals::add(const std::vector<Expr>& keys, const Expr& term) const {
  std::vector<Expr> coordinates{cast(Scalar::I64, var(row_))};
  for (const Expr& key : keys.empty() ? std::vector{index_constant(0)} : keys) {
    coordinates.push_back(cast(Scalar::I64, key));
  }
  return appended(list_, std::move(coordinates), term);
}

Block DeviceTotals::drain(For like, const Reader& body) const {
  Block block;
  const Expr tensor = tensor_of(list_, block);
  const auto array = [&](const std::string& suffix, Type type, size_t level, weft_rt_array which) {
    const Symbol symbol(row_.name() + suffix, type);
    block.push_back(bind_sparse_array(symbol, tensor, level, which));
    return symbol;
  };
  const Symbol starts = array("_starts", Scalar::I64, 1, WEFT_RT_STARTS);
  const Expr first = named("first_total", load_index(starts, var(row_)), block);
  const Expr count = named("totals", load_index(starts, var(row_) + 1) - first, block);

  const Symbol group("group", Scalar::Index);
  const Expr done = like.limit > 0 ? var(group) * like.limit : index_constant(0);
  like.index = Symbol("total", Scalar::Index);
  like.begin = index_constant(0);
  like.end = like.limit > 0 ? minimum(index_constant(like.limit), count - done) : count;
  const Expr position = first + done + var(like.index);
  std::vector<Expr> keys;
  for (size_t key = 0; key < keys_; ++key) {
    keys.push_back(load_index(
        array("_keys" + std::to_string(key), Scalar::I64, key + 1, WEFT_RT_COORDINATES), position));
  }
  like.body = body(keys, load(array("_totals", type_, 0, WEFT_RT_VALUES), position));
  const int64_t lanes = like.limit;
  Stmt loop{std::move(like)};
  if (lanes > 0) {
    loop = {For{group, index_constant(0), ceil_divide(count, lanes), LoopKind::Serial, {loop}}};
  }
  block.push_back(std::move(loop));
  return clone(block);
}

Block convert_on_device(const Symbol& copy, const Expr& source, const Format& format,
                        const Expr& fill, const Expr& arena) {
  return {{Let{copy, call(Scalar::Handle, "weft_rt_gpu_convert",
                          {arena, source, text(encoded(format)),
                           int32(Type(format.index_type).bits()), bits_of(fill)})}}};
}

}  // namespace weft::codegen
