#include "codegen/passes/vectorize.h"

#include <utility>

#include <algorithm>
#include "codegen/passes/vector_shapes.h"
#include "codegen/passes/vector_values.h"
#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse.h"
#include "ir/traverse_loops.h"
#include "schedule/index_form.h"
#include "schedule/reduction_stages.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr int max_unrolled_lanes = 16;

Expr named_if_costly(const std::string& name, const Expr& value, Block& block) {
  return value.type().is_vector() || value->reads_memory ? named(name, value, block) : value;
}

Expr blended(const Expr& mask, const Expr& active, const Expr& inactive) {
  return mask ? make(Op::Select, {mask, active, inactive}) : active;
}

/// The `then` side, which need not load again the flags that its condition has tested. There is no
/// masked load of bytes, so that would be a branch for each lane.
Block knowing_flags(const Branch& branch) {
  std::vector<Expr> flags;
  walk(branch.condition, [&](const Expr& part) {
    if (part.op() != Op::And && part->reads_memory) {
      flags.push_back(part);
    }
    return part.op() == Op::And;
  });
  flags.push_back(branch.condition);
  std::erase_if(flags,
                [](const Expr& flag) { return !flag->reads_memory || contains(flag, Op::Read); });
  Block body = branch.then_body;
  for_each_stmt(branch.then_body, [&](const Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt.node)) {
      std::erase_if(flags, [&](const Expr& flag) { return uses(flag, store->buffer); });
    }
  });
  const auto known = [&](const Expr& node) {
    const bool is_test = node.op() == Op::If && std::ranges::count(flags, node.arg(0)) > 0;
    return is_test ? node.arg(1) : node;
  };
  for (Stmt& stmt : body) {
    for_each_expr(stmt, [&](Expr& expr) { expr = flags.empty() ? expr : rewrite(expr, known); });
  }
  return body;
}

class LoopVectorizer {
 public:
  LoopVectorizer(const Symbol& index, int lanes, const VectorValues::Buffers& buffers)
      : values_(index, lanes, buffers) {}

  Block vectorized(const For& loop) {
    const Expr lane = var(loop.index);
    Expr inside = boolean(true);
    if (as_integer(loop.begin) != 0) {
      inside = less_equal(loop.begin, lane);
    }
    if (as_integer(loop.end) != values_.lanes()) {
      inside = both(inside, less(lane, loop.end));
    }
    if (as_integer(inside) == 1) {
      return convert(loop.body, {});
    }
    Block block;
    const Mask mask{named_if_costly("lanes", values_.vector_of(inside, {}), block)};
    append(block, convert(loop.body, mask));
    return guarded(less(loop.begin, loop.end), std::move(block));
  }

 private:
  Block convert(const Block& body, const Mask& mask) {
    Block out;
    for (const Stmt& stmt : body) {
      std::visit([&](const auto& node) { convert(node, mask, out); }, stmt.node);
    }
    return out;
  }

  template <typename Other>
  void convert(const Other& /*unused*/, const Mask& /*unused*/, Block& /*unused*/) {
    internal_error("this statement cannot be inside a vectorized loop");
  }

  void convert(const Comment& /*unused*/, const Mask& /*unused*/, Block& /*unused*/) {}

  void convert(const Let& let, const Mask& mask, Block& out) {
    const Expr value = values_.of(let.value, mask);
    out.push_back({Let{value.type().is_vector() ? values_.widen(let.name) : let.name, value}});
  }

  void convert(const Declare& declare, const Mask& mask, Block& out) {
    const Expr initial = values_.vector_of(declare.initial, mask);
    out.push_back({Declare{values_.widen(declare.name), initial}});
  }

  void convert(const Assign& assign, const Mask& mask, Block& out) {
    const Symbol variable = values_.widened(assign.name);
    const Expr value = values_.vector_of(assign.value, mask);
    out.push_back({Assign{variable, blended(mask.conditions, value, read(variable))}});
  }

  void convert(const Prefetch& prefetch, const Mask& mask, Block& out) {
    const Expr index = values_.of(prefetch.index, mask);
    out.push_back(
        {Prefetch{prefetch.buffer,
                  index.type().is_vector() ? make(Op::Lane, {index, index_constant(0)}) : index}});
  }

  void convert(const Branch& branch, const Mask& mask, Block& out) {
    Expr condition = values_.of(branch.condition, mask);
    if (!condition.type().is_vector()) {
      out.push_back(
          {Branch{condition, convert(branch.then_body, mask), convert(branch.else_body, mask)}});
      return;
    }
    condition = named_if_costly("taken", condition, out);
    for (const bool truth : {true, false}) {
      const Mask side = mask.under(truth ? condition : make(Op::Not, {condition}));
      append(out, guarded(any_lane(side.whole()),
                          convert(truth ? knowing_flags(branch) : branch.else_body, side)));
    }
  }

  /// Runs over the range of all lanes together.
  void convert(const For& loop, const Mask& mask, Block& out) {
    const Expr begin =
        named_if_costly(loop.index.name() + "_begin", values_.of(loop.begin, mask), out);
    const Expr end = named_if_costly(loop.index.name() + "_end", values_.of(loop.end, mask), out);
    For result{loop.index, begin, end, loop.kind, {}, loop.limit};
    Mask inside = mask;
    if (begin.type().is_vector() || end.type().is_vector()) {
      const auto all = [&](const Expr& value) { return broadcast(value, values_.lanes()); };
      const Expr running =
          named_if_costly("running", mask.under(less(all(begin), all(end))).whole(), out);
      const Expr far = all(index_constant(2 * schedule::saturated_index));
      const Expr near = all(index_constant(-2 * schedule::saturated_index));
      result.begin = vector_reduce(Op::Min, blended(running, all(begin), far));
      result.end = vector_reduce(Op::Max, blended(running, all(end), near));
      const Expr position = all(var(result.index));
      inside = mask.under(named_if_costly(
          "active", make(Op::BitAnd, {less_equal(all(begin), position), less(position, all(end))}),
          result.body));
    }
    append(result.body, breaks_out(loop.body) ? until_all_break(loop.body, inside, mask, out)
                                              : convert(loop.body, inside));
    out.push_back({std::move(result)});
  }

  /// A lane that breaks sits out the later iterations. Nothing follows a Break in its iteration.
  Block until_all_break(const Block& body, const Mask& inside, const Mask& around, Block& out) {
    const Expr entering = around.under(broadcast(boolean(true), values_.lanes())).whole();
    const Symbol going("going", entering.type());
    out.push_back({Declare{going, entering}});
    const Symbol outer = std::exchange(going_, going);
    Block block;
    const Mask running = inside.under(named("running", read(going), block));
    append(block, convert(body, running));
    append(block, guarded(make(Op::Not, {any_lane(read(going))}), {{Break{}}}));
    going_ = outer;
    return block;
  }

  void convert(const Break& /*unused*/, const Mask& mask, Block& out) {
    out.push_back(
        {Assign{going_, make(Op::BitAnd, {read(going_), make(Op::Not, {mask.whole()})})}});
  }

  void convert(Store store, const Mask& mask, Block& out) {
    const Expr index = values_.of(store.index, mask);
    store.value = values_.vector_of(store.value, mask);
    if (store.combine) {
      store.index = index;
      combine_lanes(std::move(store), mask, out);
      return;
    }
    store.index = broadcast(index, values_.lanes());
    const SpareLanes spare = values_.spare_lanes(store.buffer, store.index);
    if (spare == SpareLanes::None) {
      store.mask = mask.whole();
    } else {
      store.value = blended(spare == SpareLanes::Unused ? mask.conditions : mask.whole(),
                            store.value, load(store.buffer, store.index));
    }
    out.push_back({std::move(store)});
  }

  /// Lanes that may meet in one element are combined first if all do, and else one at a time.
  void combine_lanes(Store store, const Mask& mask, Block& out) const {
    Expr active = mask.whole();
    if (!store.index.type().is_vector()) {
      const Expr nothing = schedule::exact_identity_of(*store.combine, store.value.type());
      store.value = vector_reduce(*store.combine, blended(active, store.value, nothing));
      append(out, guarded(active ? any_lane(active) : boolean(true), {{std::move(store)}}));
      return;
    }
    const Expr indices = named_if_costly("targets", store.index, out);
    const Expr values = named_if_costly("values", store.value, out);
    active = active ? named_if_costly("active", active, out) : active;
    const int lanes = values_.lanes();
    For each{Symbol("lane", Scalar::Index),
             index_constant(0),
             index_constant(lanes),
             lanes <= max_unrolled_lanes ? LoopKind::Unrolled : LoopKind::Serial,
             {},
             lanes};
    const auto pick = [&](const Expr& vector) { return make(Op::Lane, {vector, var(each.index)}); };
    store.index = pick(indices);
    store.value = pick(values);
    each.body = guarded(active ? pick(active) : boolean(true), {{std::move(store)}});
    out.push_back({std::move(each)});
  }

  VectorValues values_;
  Symbol going_;  // The lanes that have not left the innermost loop.
};

Block vectorize_block(Block block, const Target& target, VectorValues::Buffers& buffers) {
  Block result;
  for (Stmt& stmt : block) {
    if (const auto* buffer = std::get_if<Allocate>(&stmt.node)) {
      buffers[buffer->buffer] = buffer->spare_lanes;
    }
    const auto* loop = std::get_if<For>(&stmt.node);
    if (loop == nullptr || loop->kind != LoopKind::Vectorized) {
      for_each_block(
          stmt, [&](Block& inner) { inner = vectorize_block(std::move(inner), target, buffers); });
      result.push_back(std::move(stmt));
    } else if (auto better = reshape_vector_loop(*loop, buffers, target)) {
      append(result, vectorize_block(std::move(*better), target, buffers));
    } else {
      const int lanes = static_cast<int>(loop->limit);
      append(result, LoopVectorizer(loop->index, lanes, buffers).vectorized(*loop));
    }
  }
  return result;
}

}  // namespace

Block vectorize(Block block, const std::vector<Allocate>& outer_buffers, const Target& target) {
  VectorValues::Buffers buffers;
  for (const Allocate& buffer : outer_buffers) {
    buffers[buffer.buffer] = buffer.spare_lanes;
  }
  return vectorize_block(std::move(block), target, buffers);
}

}  // namespace weft::codegen
