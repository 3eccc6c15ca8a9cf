#include "codegen/lower/pack.h"

#include <algorithm>
#include <set>
#include <utility>

#include "codegen/lower/inner_reads.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"
#include "schedule/reduction_stages.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr double most_padded_elements = 1 << 21;
constexpr uint32_t largest_searched_body = 300;

/// The order of the loops, except that unrolled copies which read far apart stay so: memory serves
/// several streams faster than one.
std::vector<size_t> layout_order(const LoopSpace& space, std::vector<size_t> levels,
                                 const Expr& read) {
  const auto step = [&](const Expr& subscript, size_t level) {
    const auto parts = Polynomial(subscript).linear_in(space.levels[level].index);
    return parts ? parts->coefficient.as_constant().value_or(0) : 0;
  };
  for (auto copies = levels.begin(); copies != levels.end(); ++copies) {
    const auto finer = std::find_if(levels.begin(), copies, [&](size_t level) {
      return space.levels[*copies].kind == LoopKind::Unrolled &&
             std::ranges::any_of(read.args(), [&](const Expr& subscript) {
               return 0 < step(subscript, level) &&
                      step(subscript, level) < step(subscript, *copies);
             });
    });
    std::rotate(finer, copies, copies + 1);
  }
  return levels;
}

/// The order that walks through the source as it lies in memory, where that order is free.
std::vector<size_t> source_order(const LoopSpace& space, std::vector<size_t> levels,
                                 const Expr& read) {
  const auto is_free = [&](size_t level) {
    return space.levels_of(space.levels[level].extent).empty();
  };
  if (!std::ranges::all_of(levels, is_free)) {
    return levels;
  }
  const auto dimension_of = [&](size_t level) {
    size_t d = read.args().size();
    while (space.levels[level].kind != LoopKind::Vectorized && d > 0) {
      --d;
      if (space.levels_of(read.arg(d)).contains(level)) {
        break;
      }
    }
    return d;
  };
  std::ranges::stable_sort(levels, {}, dimension_of);
  return levels;
}

/// A stage inside the loops of another has a loop of one iteration for each index that those fix.
Expr without_single_iterations(const LoopSpace& space, const Expr& read, const Facts& facts) {
  Substitution first;
  for (const Level& level : space.levels) {
    if (facts.proves_less_equal(level.extent, index_constant(1)) && !level.is_by_position()) {
      first[level.index] = index_constant(0);
    }
  }
  return simplify(substitute(read, first));
}

/// The last iteration of a loop that a constraint allows, if sizes alone decide that.
Expr last_iteration(const LoopSpace& space, const Level& loop, const Polynomial& constraint) {
  const auto own = constraint.linear_in(loop.index);
  const int64_t step = own ? -own->coefficient.as_constant().value_or(0) : 0;
  if (step <= 0) {
    return {};
  }
  Polynomial rest = own->rest;
  for (const Level& other : space.levels) {
    const auto parts = rest.linear_in(other.index);
    if (!parts || parts->coefficient.as_constant().value_or(1) > 0) {
      return {};
    }
    rest = parts->rest;
  }
  const Expr room = rest.to_expr();
  const bool is_fixed = std::ranges::none_of(
      space.binders_inside(-1), [&](const Binder& binder) { return uses(room, binder.index); });
  return is_fixed ? make(Op::FloorDiv, {room, index_constant(step)}) : Expr();
}

/// A copy has room for whole blocks, which could be far more than a small tensor needs.
LoopSpace without_idle_iterations(LoopSpace space, int site, const Expr& read, Facts& facts) {
  const std::vector<size_t> levels = levels_inside(space, site, read);
  double padded = 1;
  for (const size_t level : levels) {
    padded *= static_cast<double>(as_integer(space.levels[level].extent).value_or(1));
  }
  for (const size_t level : padded > most_padded_elements ? levels : std::vector<size_t>()) {
    Level& loop = space.levels[level];
    for (const schedule::Constraint& constraint : space.constraints) {
      const Expr last = last_iteration(space, loop, constraint.value);
      if (last && loop.limit == 0 && constraint.first_level == 0) {
        loop.extent = simplify(minimum(loop.extent, last + 1), facts);
      }
    }
  }
  return space;
}

/// A dimension that a loop around the stage picks, as the layer does in a stack of weights. The
/// prepare step cannot know which, so it packs them all.
struct Slice {
  Symbol index;
  Expr extent;
  Expr wanted;
};

/// `read` with the index of a new slice in each such dimension.
Expr over_all_slices(const NestContext& context, const Expr& read, std::vector<Slice>& slices) {
  const schedule::Pipeline& pipeline = context.surroundings.pipeline();
  const std::vector<SizeBinding>& sizes = pipeline.program.sizes;
  const auto is_size = [&](const Symbol& symbol) {
    return std::ranges::count(sizes, symbol, &SizeBinding::size) > 0;
  };
  std::vector<Expr> subscripts = read.args();
  for (size_t d = subscripts.size(); d-- > 0 && pipeline.program.tensor(read.symbol()).is_const;) {
    if (!subscripts[d]->reads_memory && context.space.levels_of(subscripts[d]).empty() &&
        !std::ranges::all_of(free_variables(subscripts[d]), is_size)) {
      const Expr extent = maximum(pipeline.domains.at(read.symbol())[d].end, index_constant(1));
      slices.push_back({Symbol("slice", Scalar::Index), extent,
                        maximum(minimum(subscripts[d], extent - 1), index_constant(0))});
      subscripts[d] = var(slices.back().index);
    }
  }
  return with_args(read, std::move(subscripts));
}

Expr element_count(const std::vector<Expr>& extents) {
  Expr count = index_constant(1);
  for (const Expr& extent : extents) {
    count = count * extent;
  }
  return count;
}

/// Whether a pack can compute `value` as it copies, and has a place for each of its values.
bool goes_with(const NestContext& context, const Expr& value, const Expr& read) {
  const schedule::Pipeline& pipeline = context.surroundings.pipeline();
  bool goes = value.type() == read.type() &&
              context.space.levels_of(value) == context.space.levels_of(read);
  walk(value, [&](const Expr& node) {
    if (node.op() == Op::Access && node != read) {
      const Tensor& tensor = pipeline.program.tensor(node.symbol());
      const schedule::Stage* stage = find_definition(pipeline, node.symbol());
      const bool is_finished = tensor.role == Role::Function && stage != nullptr &&
                               !stage->member && stage->compute_site.stage == nullptr;
      goes &= !tensor.format && (tensor.role == Role::Input || is_finished);
    }
    goes &= node.op() != Op::Reduce && node.op() != Op::Read && node.op() != Op::Stored;
    return goes;
  });
  return goes && context.surroundings.memory().holds_all_read_by(value);
}

/// The arithmetic around `read` that is better done once, as in `x[n, i] - mean[i]`. That is just
/// `read` if it has other uses, or if the prepare step is to copy it. An integer's masks stay too,
/// as they choose the instruction that multiplies it.
Expr with_its_arithmetic(const NestContext& context, const Expr& body, const Expr& read) {
  const schedule::Stage& stage = context.stage;
  if (!stage.reduction || !read.type().is_float() || stage.tensorized ||
      schedule::is_online_softmax(stage) ||
      context.surroundings.pipeline().program.tensor(read.symbol()).is_const) {
    return read;
  }
  const std::set<Symbol> known = free_variables(body);  // Not the indices of an inner reduction.
  const auto can_move = [&](const Expr& node) {
    return std::ranges::includes(known, free_variables(node)) && goes_with(context, node, read);
  };
  std::vector<Expr> parts;
  walk(body, [&](const Expr& node) {
    bool holds_read = false;
    walk(node, [&](const Expr& inner) { return !(holds_read |= inner == read); });
    const bool is_part = holds_read && (node == read || can_move(node));
    if (is_part && std::ranges::count(parts, node) == 0) {
      parts.push_back(node);
    }
    return holds_read && !is_part;
  });
  return parts.size() == 1 ? parts.front() : read;
}

/// The copy shares its work among threads if the loops that it serves do.
void spread_over_threads(const LoopSpace& space, int site, Header& header) {
  const auto first = std::ranges::find(space.levels, LoopKind::Parallel, &Level::kind);
  bool wanted = first != space.levels.end() && first - space.levels.begin() > site;
  if (first != space.levels.end() && first->requests.gpu.unit != GpuUnit::None) {
    // Inside a kernel the threads copy what they will read. Before it, each copies an element.
    for (auto& step : header) {
      auto* loop = std::get_if<For>(&step);
      if (loop != nullptr && wanted && first->requests.gpu.unit == GpuUnit::Blocks) {
        *loop = {loop->index, loop->begin, loop->end, LoopKind::Parallel};
      }
    }
    return;
  }
  for (auto& step : header) {
    if (auto* loop = std::get_if<For>(&step)) {
      if (loop->kind == LoopKind::Serial || loop->kind == LoopKind::Parallel) {
        loop->kind = wanted ? LoopKind::Parallel : LoopKind::Serial;
      }
      wanted = false;
    }
  }
}

}  // namespace

Block lower_pack(const NestContext& nest, const schedule::Pack& pack, const Expr& body,
                 Overrides& packed) {
  const int site = pack.at.site.level;
  // A fused loop would make a copy for each value of a part that does not move the read.
  const LoopSpace unfused = nest.space.unfused_inside(site);
  const Location& cause = pack.at.loop.location;
  Block block;
  for (const Expr& written :
       reads_of({nest.stage, unfused, nest.surroundings}, pack.tensor, body, cause)) {
    const Expr read = without_single_iterations(unfused, written, nest.surroundings.facts());
    const LoopSpace space = without_idle_iterations(unfused, site, read, nest.surroundings.facts());
    const NestContext context{nest.stage, space, nest.surroundings};
    const std::vector<size_t> levels = levels_inside(space, site, read);
    Symbol buffer(pack.tensor.name() + "_packed", pack.tensor.type());
    Expr offset;
    const auto copy = [&](const Expr& source, const std::vector<Slice>& slices, Facts& facts) {
      LoopBuffer layout =
          loop_buffer(context, site, layout_order(space, levels, read), cause, facts);
      Substitution wanted;
      for (const Slice& slice : slices) {
        layout.offset = layout.offset + var(slice.index) * element_count(layout.extents);
        layout.extents.insert(layout.extents.begin(), slice.extent);
        wanted[slice.index] = slice.wanted;
      }
      offset = substitute(layout.offset, wanted);
      Header header = partial_header(space, site, source_order(space, levels, read), false, facts);
      for (const Slice& slice : slices) {
        header.insert(header.begin(), For{slice.index, index_constant(0), slice.extent});
      }
      spread_over_threads(space, site, header);
      Block statements = std::move(layout.declarations);
      statements.push_back({Allocate{.buffer = buffer,
                                     .extents = layout.extents,
                                     .spare_lanes = SpareLanes::Unused,
                                     .location = cause}});
      append(statements, context.partial_nest(header, facts, [&] {
        return Block{{Store{.buffer = buffer,
                            .index = layout.offset,
                            .value = context.surroundings.memory().lower_anywhere(source),
                            .owner = buffer}}};
      }));
      return statements;
    };
    Expr whole = written;
    std::vector<Slice> slices;
    const Expr any_slice = over_all_slices(context, read, slices);
    if (const Symbol prepared = context.surroundings.try_to_prepare(
            [&](Facts& facts) { return copy(any_slice, slices, facts); })) {
      buffer = prepared;
    } else {
      whole = body->tree_size > largest_searched_body ? written
                                                      : with_its_arithmetic(context, body, written);
      Facts& facts = context.surroundings.facts();
      append(block, copy(without_single_iterations(unfused, whole, facts), {}, facts));
    }
    // A prefetch looks for the read itself.
    packed[whole] = packed[written] = load(buffer, offset);
  }
  return block;
}

}  // namespace weft::codegen
