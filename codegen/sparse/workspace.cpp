#include "codegen/sparse/workspace.h"

#include <weft/status.h>

#include <cstddef>
#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"
#include "runtime/sparse_abi.h"

namespace weft::codegen {
namespace {

using namespace ir;

Expr field(const Symbol& record, size_t offset) {
  return load(record, index_constant(static_cast<int64_t>(offset / sizeof(int64_t))));
}

}  // namespace

Workspace::Workspace(const Symbol& tensor, Type type, const std::vector<Expr>& extents, int number,
                     const Expr& arena, Block& block)
    : record_(tensor.name() + "_workspace", Scalar::Handle),
      is_touched_(tensor.name() + "_is_touched", Scalar::U8),
      values_(tensor.name() + "_totals", type),
      slots_(tensor.name() + "_slots", Scalar::Index),
      is_hashed_(tensor.name() + "_is_hashed", Scalar::Bool),
      count_(tensor.name() + "_touched", Scalar::Index) {
  bind_or_fail(record_, "weft_rt_thread_workspace",
               {arena, int32(number), size_of(extents), int32(type.bytes())}, block);
  const Expr mode = cast(Scalar::I64, field(record_, offsetof(weft_rt_workspace, is_hashed)));
  append(block, {{Let{is_touched_, field(record_, offsetof(weft_rt_workspace, is_touched))}},
                 {Let{values_, field(record_, offsetof(weft_rt_workspace, values))}},
                 {Let{slots_, field(record_, offsetof(weft_rt_workspace, slots))}},
                 {Let{is_hashed_, cast(Scalar::Bool, mode)}},
                 {Declare{count_, index_constant(0)}}});
}

/// Whether a key is new cannot be predicted, so nothing branches on it.
Block Workspace::update(const Expr& key, const Expr& identity,
                        const std::function<Expr(const Expr&)>& next) const {
  const Symbol hashed("hashed_slot", Scalar::Index);
  Block by_hash{{Assign{
      hashed, rare(call(Scalar::Index, "weft_rt_workspace_slot", {address_of(record_), key}))}}};
  append(by_hash,
         guarded(less(read(hashed), index_constant(0)), {{Return{int32(WEFT_OUT_OF_MEMORY)}}}));
  Block block{{Declare{hashed, key}}};
  append(block, guarded(var(is_hashed_), std::move(by_hash)));

  const Expr slot = var(Symbol("slot", Scalar::Index));
  const Expr seen = var(Symbol("seen", Scalar::U8));
  const Expr total = make(Op::Select, {cast(Scalar::Bool, seen), load(values_, slot), identity});
  append(block, {{Let{slot.symbol(), read(hashed)}},
                 {Let{seen.symbol(), load(is_touched_, slot)}},
                 {Store{values_, slot, next(total)}},
                 {Store{is_touched_, slot, constant(Scalar::U8, 1)}},
                 {Store{slots_, read(count_), slot}},
                 {Assign{count_, read(count_) + 1 - cast(Scalar::Index, seen)}}});
  return block;
}

Block Workspace::drain(const std::function<Block(const Expr&, const Expr&)>& body) const {
  const Symbol keys("keys", Scalar::Index);
  const Symbol sorted("sorted_slots", Scalar::Index);
  const Expr entry = var(Symbol("entry", Scalar::Index));
  const Expr key = var(Symbol("key", Scalar::Index));
  For each{entry.symbol(), index_constant(0), read(count_)};
  each.body = {{Let{key.symbol(), load(keys, entry)}}};
  append(each.body, body(key, load(values_, load(sorted, entry))));
  return {
      {Evaluate{call(Scalar::I32, "weft_rt_drain_workspace", {address_of(record_), read(count_)})}},
      {Let{keys, field(record_, offsetof(weft_rt_workspace, keys))}},
      {Let{sorted, field(record_, offsetof(weft_rt_workspace, slots))}},
      {std::move(each)}};
}

}  // namespace weft::codegen
