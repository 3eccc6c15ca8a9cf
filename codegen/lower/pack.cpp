#include "codegen/lower/pack.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr int64_t max_unrolled_prefetches = 16;

/// The distinct reads of `tensor` in `body` that depend on the stage's own loops alone.
std::vector<Expr> reads_of(const NestContext& context, const Symbol& tensor, const Expr& body,
                           const Location& cause) {
  std::vector<Expr> reads;
  std::set<Symbol> inner_indices;
  walk(body, [&](const Expr& node) {
    if (node.op() == Op::Reduce) {
      for (const Binder& binder : as_reduction(node).binders) {
        inner_indices.insert(binder.index);
      }
    }
    if (node.op() == Op::Access && node.symbol() == tensor && !contains(node, Op::Read) &&
        std::ranges::count(reads, node) == 0) {
      reads.push_back(node);
    }
    return node->reads_memory;
  });
  std::erase_if(reads, [&](const Expr& read) {
    return std::ranges::any_of(inner_indices, [&](const Symbol& i) { return uses(read, i); });
  });
  if (reads.empty()) {
    throw Error(cause,
                fmt::format("the innermost loop of {} does not read `{}`", describe(context.stage),
                            tensor.name()),
                "name a stored tensor that it reads; a reduction that is not among its loops is "
                "the stage `reduction(n)`");
  }
  return reads;
}

std::vector<size_t> levels_inside(const LoopSpace& space, int site, const Expr& expr) {
  const std::set<size_t> used = space.levels_of(expr);
  return {used.lower_bound(static_cast<size_t>(site + 1)), used.end()};
}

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

/// The copy shares its work among threads if the loops that it serves do.
void spread_over_threads(const LoopSpace& space, int site, Header& header) {
  const auto first = std::ranges::find(space.levels, LoopKind::Parallel, &Level::kind);
  bool wanted = first != space.levels.end() && first - space.levels.begin() > site;
  for (auto& step : header) {
    if (auto* loop = std::get_if<For>(&step)) {
      if (loop->kind == LoopKind::Serial || loop->kind == LoopKind::Parallel) {
        loop->kind = wanted ? LoopKind::Parallel : LoopKind::Serial;
      }
      wanted = false;
    }
  }
}

Block prefetch_lines(const NestContext& context, int site, const Expr& address, int line_bytes) {
  Facts& facts = context.surroundings.facts();
  const LoopSpace& space = context.space;
  Expr offset =
      simplify(context.surroundings.memory().lower_anywhere(space.expanded(address.arg(0))));
  std::vector<For> loops;
  for (const size_t level : levels_inside(space, site, offset)) {
    const Symbol& index = space.levels[level].index;
    const auto parts = Polynomial(offset).linear_in(index);
    const int64_t stride = parts ? std::abs(parts->coefficient.as_constant().value_or(0)) : 0;
    const int64_t step =
        stride > 0 ? std::max<int64_t>(line_bytes / address.type().bytes() / stride, 1) : 1;
    const Expr extent = context.extent_inside(site, level, context.stage.location, facts);
    For loop{Symbol(index.name(), Scalar::Index), index_constant(0),
             context.surroundings.memory().lower_anywhere(ceil_divide(extent, step))};
    offset = substitute(offset, {{index, var(loop.index) * step}});
    loops.push_back(std::move(loop));
  }
  Block block{{Prefetch{address.symbol(), offset}}};
  int64_t copies = 1;
  for (For& loop : std::views::reverse(loops)) {
    copies *= std::clamp<int64_t>(as_integer(loop.end).value_or(max_unrolled_prefetches + 1), 1,
                                  max_unrolled_prefetches + 1);
    if (copies <= max_unrolled_prefetches) {
      loop.kind = LoopKind::Unrolled;
      loop.limit = loop.end->integer;
    }
    copies = std::min(copies, max_unrolled_prefetches + 1);
    loop.body = std::exchange(block, {});
    block.push_back({std::move(loop)});
  }
  return block;
}

/// One prefetch for each iteration of loop `level`. Together they cross the contiguous part of a
/// packed buffer that the loops inside loop `site` read, however often those read it.
Block prefetch_gradually(const NestContext& context, int site, int level, const Expr& address,
                         int line_bytes) {
  const LoopSpace& space = context.space;
  const std::set<size_t> used = space.levels_of(address);
  Substitution first;
  Expr progress = index_constant(0);
  Expr elements = index_constant(1);  // That one iteration of loop `level` reads.
  Expr passes = index_constant(1);
  for (int inner = site + 1; std::cmp_less(inner, space.levels.size()); ++inner) {
    const Symbol& index = space.levels[inner].index;
    const Expr extent = context.surroundings.memory().lower_anywhere(
        context.extent_inside(site, inner, context.stage.location, context.surroundings.facts()));
    first[index] = index_constant(0);
    if (inner <= level) {
      progress = progress * extent + var(index);
      passes = used.contains(inner) ? passes : passes * extent;
    } else if (used.contains(inner)) {
      elements = elements * extent;
    }
  }
  const Expr step = minimum(make(Op::FloorDiv, {elements + passes - 1, passes}),
                            index_constant(line_bytes / address.type().bytes()));
  return {{Prefetch{address.symbol(), substitute(address.arg(0), first) + progress * step}}};
}

}  // namespace

Block lower_pack(const NestContext& nest, const schedule::Pack& pack, const Expr& body,
                 Overrides& packed) {
  const int site = pack.at.site.level;
  // A fused loop would make a copy for each value of a part that does not move the read.
  const LoopSpace space = nest.space.unfused_inside(site);
  const NestContext context{nest.stage, space, nest.surroundings};
  const Location& cause = pack.at.loop.location;
  Block block;
  for (const Expr& written : reads_of(context, pack.tensor, body, cause)) {
    const Expr read = without_single_iterations(space, written, context.surroundings.facts());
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
      statements.push_back({Allocate{buffer, layout.extents, SpareLanes::Unused}});
      append(statements, context.partial_nest(header, facts, [&] {
        return Block{
            {Store{buffer, layout.offset, context.surroundings.memory().lower_anywhere(source)}}};
      }));
      return statements;
    };
    std::vector<Slice> slices;
    const Expr any_slice = over_all_slices(context, read, slices);
    if (const Symbol prepared = context.surroundings.try_to_prepare(
            [&](Facts& facts) { return copy(any_slice, slices, facts); })) {
      buffer = prepared;
    } else {
      append(block, copy(read, {}, context.surroundings.facts()));
    }
    packed[written] = load(buffer, offset);
  }
  return block;
}

int prefetch_level(const NestContext& context, const schedule::PrefetchRequest& request) {
  if (request.at.site.stage != &context.stage) {
    return -1;
  }
  const int named = request.at.site.level;
  const bool is_packed = std::ranges::any_of(context.stage.packs, [&](const schedule::Pack& pack) {
    return !request.element && pack.tensor == request.tensor && pack.at.site.level <= named;
  });
  int level = is_packed ? static_cast<int>(context.space.levels.size()) - 1 : named;
  while (level > named && context.space.levels[level].limit > 0) {
    --level;
  }
  return level;
}

Block lower_prefetch(const NestContext& context, const schedule::PrefetchRequest& request,
                     const Expr& body, const Overrides& packed, int line_bytes) {
  const schedule::Site& at = request.at.site;
  const bool is_own = at.stage == &context.stage;
  const LoopSpace& outer = is_own ? context.space : context.surroundings.loops_of(*at.stage);
  Substitution ahead;
  if (at.level >= 0) {
    const Symbol& index = outer.levels[at.level].index;
    ahead[index] = var(index) + request.distance;
  }
  const std::vector<Expr> reads =
      request.element ? std::vector{body}
                      : reads_of(context, request.tensor, body, request.at.loop.location);
  Block block;
  for (const Expr& read : reads) {
    Expr address;
    if (const auto found = packed.find(read); found != packed.end()) {
      address = found->second;
    } else if (!context.surroundings.memory().holds_all_read_by(read)) {
      throw Error(request.at.loop.location,
                  fmt::format("{} cannot prefetch from `{}` here: it, or what its subscripts read, "
                              "is not stored at this loop",
                              describe(context.stage), read.symbol().name()),
                  "prefetch an input, or a stage that is computed further out");
    } else {
      const Storage& storage = context.surroundings.memory().storage(read.symbol());
      address = load(storage.buffer, storage.offset(read.args()));
    }
    address = substitute(context.space.expanded(address), ahead);
    const int level = prefetch_level(context, request);
    append(block, is_own && level > at.level
                      ? prefetch_gradually(context, at.level, level, address, line_bytes)
                      : prefetch_lines(context, level, address, line_bytes));
  }
  return block;
}

}  // namespace weft::codegen
