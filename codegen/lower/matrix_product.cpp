#include "codegen/lower/matrix_product.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "codegen/lower/gpu_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/traverse_loops.h"
#include "schedule/tensor_cores.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// The last loops of a tensorized stage, counted from the one that is summed over.
enum Part : uint8_t { Depth, Group, Pair, Half, Odd };

For counted_loop(const Symbol& index, int64_t count, LoopKind kind = LoopKind::Unrolled,
                 GpuAxis axis = {}) {
  return {.index = index,
          .begin = index_constant(0),
          .end = index_constant(count),
          .kind = kind,
          .limit = count,
          .gpu = axis};
}

Block nested(std::vector<For> loops, Block body) {
  for (For& loop : std::views::reverse(loops)) {
    loop.body = std::exchange(body, {});
    body.push_back({std::move(loop)});
  }
  return clone(body);
}

class MatrixProduct {
 public:
  MatrixProduct(const NestContext& context, size_t first)
      : context_(context),
        space_(context.space),
        first_(first),
        depth_(space_.levels.size() - schedule::mma_loops) {}

  Block lower(const Expr& term, const Expr& element) {
    const auto operands = schedule::matrix_operands(space_.expanded(term));
    if (!operands || contains(term, Op::Reduce)) {
      refuse("its term is not a plain product", "store its factors with `compute_at`");
    }
    Expr rows = operands->first;
    Expr columns = operands->second;
    if (depends_on(rows, Pair) || depends_on(columns, Group)) {
      std::swap(rows, columns);
    }
    if (depends_on(rows, Pair) || depends_on(columns, Group)) {
      refuse("a factor depends on both the row and the column of the result",
             "name loops that each move only one factor");
    }

    Block block;
    const Expr a = gather(value_of(rows, Group, Pair), true, block);
    const Expr b = gather(value_of(columns, Pair, Group), false, block);
    const Expr corner = substitute(
        element.arg(0), {{index(Half), index_constant(0)}, {index(Odd), index_constant(0)}});
    std::vector<For> copies;
    for (size_t level = first_; level < depth_; ++level) {
      copies.push_back(counted_loop(space_.levels[level].index, space_.levels[level].limit));
    }
    append(block,
           nested(std::move(copies),
                  {device_call("weft::mma", {element_address(element.symbol(), corner), a, b})}));
    return block;
  }

 private:
  const Symbol& index(Part part) const { return space_.levels[depth_ + part].index; }
  bool depends_on(const Expr& expr, Part part) const { return uses(expr, index(part)); }

  [[noreturn]] void refuse(std::string_view reason, const std::string& remedy) const {
    throw Error(*context_.stage.tensorized,
                fmt::format("cannot tensorize {}: {}", describe(context_.stage), reason), remedy);
  }

  /// Where the operand that `along` moves is wanted. It is 0 elsewhere, so spare terms add nothing.
  Expr condition_along(Part along, Part across, bool only_terms) const {
    const schedule::Stage& stage = context_.stage;
    const Expr where = stage.reduction ? both(stage.where, stage.reduction->where) : stage.where;
    Expr condition = space_.expanded(substitute(where, space_.values));
    bool is_ragged = depends_on(condition, along) || depends_on(condition, across);
    for (const schedule::Constraint& constraint : space_.constraints) {
      const Expr holds = space_.expanded(as_condition(constraint.value));
      is_ragged |=
          depends_on(holds, across) && (constraint.on_reduction || depends_on(holds, along));
      if (!depends_on(holds, across) && (constraint.on_reduction || !only_terms)) {
        condition = both(holds, condition);
      }
    }
    if (is_ragged) {
      refuse("the elements of one tile do not all have the same terms",
             "sum over the whole range, and put the condition into one factor");
    }
    return condition;
  }

  /// Whether each lane's element of `operand` lies in a tile in shared memory, past its edge or
  /// not.
  bool stays_in_tile(const Expr& operand, const Expr& condition) const {
    const schedule::Stage* producer =
        operand.op() == Op::Access
            ? find_definition(context_.surroundings.pipeline(), operand.symbol())
            : nullptr;
    if (producer == nullptr || producer->memory != MemoryKind::Shared ||
        producer->store_site != producer->compute_site || !producer->folds.empty()) {
      return false;
    }
    Facts& facts = context_.surroundings.facts();
    const Facts::Scope scope(facts);
    for (const Level& level : space_.levels | std::views::drop(first_)) {
      facts.assume_range(level.index, index_constant(0),
                         level.limit > 0 ? index_constant(level.limit) : level.extent);
    }
    facts.assume(condition);
    const Storage& storage = context_.surroundings.memory().storage(operand.symbol());
    const std::vector<Expr> places = storage.relative(operand.args());
    for (size_t d = 0; d < places.size(); ++d) {
      if (!facts.proves_less_equal(index_constant(0), places[d]) ||
          !facts.proves_less_equal(places[d] + 1, storage.dimensions[d].room)) {
        return false;
      }
    }
    return true;
  }

  /// Spare rows and columns are never stored, so they may hold anything that is safe to read.
  Expr value_of(const Expr& operand, Part along, Part across) const {
    const Memory& memory = context_.surroundings.memory();
    const Expr zero = constant(operand.type(), 0);
    if (const Expr is_term = condition_along(along, across, true);
        stays_in_tile(operand, is_term)) {
      const Storage& tile = memory.storage(operand.symbol());
      return make(Op::If,
                  {memory.lower_anywhere(is_term),
                   load(tile.buffer, memory.lower_anywhere(tile.offset(operand.args()))), zero});
    }
    return make(Op::If, {memory.lower_anywhere(condition_along(along, across, false)),
                         memory.lower(operand), zero});
  }

  /// Fills a fragment for each copy that reads another, and gives the address of the present one.
  /// A lane holds runs of 4 bytes: two along the depth, for each 8 rows or columns.
  Expr gather(const Expr& value, bool is_rows, Block& block) const {
    std::vector<For> loops;
    std::vector<Expr> extents;
    Expr offset = index_constant(0);
    const auto add_dimension = [&](const Symbol& index, int64_t count, LoopKind kind) {
      loops.push_back(counted_loop(index, count, kind));
      extents.push_back(index_constant(count));
      offset = offset * count + var(index);
    };
    for (size_t level = first_; level < depth_; ++level) {
      if (uses(value, space_.levels[level].index)) {
        add_dimension(space_.levels[level].index, space_.levels[level].limit, LoopKind::Unrolled);
      }
    }
    const int run = 4 / value.type().bytes();
    const Expr start = offset * ((is_rows ? 4 : 2) * run);
    const Symbol line(is_rows ? "row" : "column", Scalar::Index);
    const Symbol quarter("quarter", Scalar::Index);
    const Symbol deeper("deeper", Scalar::Index);
    const Symbol within("within", Scalar::Index);
    loops.push_back(counted_loop(line, 8, LoopKind::Parallel, {GpuUnit::Fragment, 4, true}));
    loops.push_back(counted_loop(quarter, 4, LoopKind::Parallel, {GpuUnit::Fragment, 1, true}));
    add_dimension(deeper, 2, LoopKind::Unrolled);
    if (is_rows) {
      add_dimension(index(Half), 2, LoopKind::Unrolled);
    }
    add_dimension(within, run, LoopKind::Vectorized);
    const Substitution point{{index(Depth), (var(deeper) * 4 + var(quarter)) * run + var(within)},
                             {index(Group), var(line)},
                             {index(Pair), index_constant(0)},
                             {index(Odd), var(line)}};
    const Symbol fragment(context_.stage.tensor.name() + (is_rows ? "_rows" : "_columns"),
                          value.type());
    block.push_back(
        {Allocate{.buffer = fragment, .extents = extents, .memory = MemoryKind::PerThread}});
    append(block, nested(std::move(loops), {{Store{fragment, offset, substitute(value, point)}}}));
    return element_address(fragment, start);
  }

  const NestContext& context_;
  const LoopSpace& space_;
  size_t first_;
  size_t depth_;  // The level that is summed over.
};

}  // namespace

size_t first_matrix_level(const NestContext& context, size_t tile_level) {
  const std::vector<Level>& levels = context.space.levels;
  const auto has_guests = [&](size_t level) {
    return std::ranges::any_of(context.surroundings.pipeline().stages, [&](const auto& stage) {
      return stage.store_site.stage == &context.stage &&
             std::cmp_greater_equal(stage.compute_site.level, level);
    });
  };
  size_t first = levels.size() - schedule::mma_loops;
  while (first > tile_level && levels[first - 1].kind == LoopKind::Unrolled &&
         !levels[first - 1].reduces && !has_guests(first - 1)) {
    --first;
  }
  return first;
}

Block lower_matrix_product(const NestContext& context, size_t first, const Expr& term,
                           const Expr& element) {
  return MatrixProduct(context, first).lower(term, element);
}

}  // namespace weft::codegen
