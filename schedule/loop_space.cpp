#include "schedule/loop_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/index/interval.h"
#include "ir/index/simplify.h"
#include "ir/limits.h"
#include "schedule/gpu_loops.h"
#include "schedule/listed_indices.h"

namespace weft::schedule {
namespace {

using namespace ir;

class SpaceBuilder {
 public:
  SpaceBuilder(const Stage& stage, Facts& facts) : stage_(stage), facts_(facts) {}

  LoopSpace build(std::vector<Binder> domain, const Expr& where, const ListedIndices& listed) {
    space_.domain = std::move(domain);
    derive_extents();
    derive_offsets();
    for (const Polynomial& inequality : implied_inequalities(where)) {
      conditions_.push_back({inequality.to_expr(), true});
    }
    for (const Binder& binder : space_.domain) {
      const Expr value = begins_.at(binder.index) + variables_.at(binder.index).offset;
      const auto entry = listed.values.find(binder.index);
      space_.values[binder.index] =
          entry == listed.values.end()
              ? substitute(value, space_.values)
              : substitute(entry->second,
                           {{listed.position, variables_.at(listed.position).offset}});
    }
    name_in_nesting_order();
    close_extents();
    return std::move(space_);
  }

 private:
  struct Variable {
    Expr extent;
    Expr offset;  // Its value, counted from 0, in terms of the loops.
    bool reduces = false;
    bool has_lanes = false;
  };

  /// A constraint, over the stage's indices too.
  struct Condition {
    Expr value;
    bool on_reduction = false;
    Expr fused;  // If it says that a part of this fused variable is not empty.
  };

  void derive_extents() {
    for (const Binder& binder : space_.domain) {
      const std::string& name = binder.index.name();
      const Expr begin = name_data(binder.begin, name + "_begin", loaded_);
      begins_[binder.index] = begin;
      variables_[binder.index].extent = name_data(binder.end, name + "_end", loaded_) - begin;
    }
    for (const Relation& relation : stage_.relations) {
      const auto* split = std::get_if<Split>(&relation);
      if (split != nullptr && split->by_position != ByPosition::No) {
        const bool is_outer = split->by_position == ByPosition::Outer;
        variables_[is_outer ? split->inner : split->outer].extent = extent_of(split->parent);
        variables_[is_outer ? split->outer : split->inner].extent = index_constant(1);
      } else if (split != nullptr) {
        variables_[split->outer].extent = ceil_divide(extent_of(split->parent), split->factor);
        variables_[split->inner].extent = index_constant(split->factor);
      } else if (const auto* fuse = std::get_if<Fuse>(&relation)) {
        variables_[fuse->fused].extent = extent_of(fuse->outer) * extent_of(fuse->inner);
      } else if (const auto* skew = std::get_if<Skew>(&relation)) {
        variables_[skew->skewed].extent =
            extent_of(skew->parent) + (extent_of(skew->along) - 1) * std::abs(skew->factor);
      } else {
        const auto& reverse = std::get<Reverse>(relation);
        variables_[reverse.reversed].extent = extent_of(reverse.parent);
      }
    }
  }

  Expr extent_of(const Symbol& variable) const { return variables_.at(variable).extent; }

  void derive_offsets() {
    for (const Loop& loop : stage_.loops) {
      Variable& variable = variables_.at(loop.variable);
      const Symbol index(loop.variable.name(), Scalar::Index);
      variable = {variable.extent, var(index), loop.reduces, loop.kind == LoopKind::Vectorized};
      space_.levels.push_back({index, variable.extent, loop.kind, 0, loop.reduces});
      space_.levels.back().requests = sparse_requests(loop);
    }
    for (const Relation& relation : std::views::reverse(stage_.relations)) {
      std::visit([&](const auto& any) { undo(any); }, relation);
    }
    for (size_t level = 0; level < space_.levels.size(); ++level) {
      add_parts(stage_.loops[level].variable, space_.levels[level].parts);
    }
  }

  /// Gives whether `variable` is a fused one.
  bool add_parts(const Symbol& variable, std::vector<Binder>& parts) const {
    for (const Relation& relation : stage_.relations) {
      const auto* fuse = std::get_if<Fuse>(&relation);
      if (fuse == nullptr || fuse->fused != variable) {
        continue;
      }
      for (const Symbol& part : {fuse->outer, fuse->inner}) {
        if (!add_parts(part, parts)) {
          parts.push_back(
              {variables_.at(part).offset.symbol(), index_constant(0), extent_of(part)});
        }
      }
      return true;
    }
    return false;
  }

  For sparse_requests(const Loop& loop) const {
    For requests{.merge = loop.merge, .rows_per_bundle = loop.rows_per_bundle};
    for (const Relation& relation : stage_.relations) {
      const auto* split = std::get_if<Split>(&relation);
      const ByPosition part = split != nullptr ? split->by_position : ByPosition::No;
      if (part == ByPosition::Outer && split->outer == loop.variable) {
        requests.entries_per_task = split->factor;
      } else if (part == ByPosition::Inner && split->outer == loop.variable) {
        // Only its own lanes may take its entries, and they have to be the next loop.
        const bool is_next = &loop != &stage_.loops.back() && (&loop + 1)->variable == split->inner;
        requests.entries = is_next ? split->factor : 0;
      } else if (part == ByPosition::Inner && split->inner == loop.variable) {
        requests.is_lane_of_entries = true;
        requests.limit = split->factor;
      }
    }
    for (const PrefetchRequest& prefetch : stage_.prefetches) {
      if (prefetch.at.loop.text == loop.variable.name()) {
        requests.lookahead = prefetch.distance;
      }
    }
    return requests;
  }

  void undo(const Split& split) {
    const Variable& outer = variables_.at(split.outer);
    const Variable& inner = variables_.at(split.inner);
    Variable& parent = variables_.at(split.parent);
    parent.reduces = outer.reduces;
    parent.has_lanes = outer.has_lanes || inner.has_lanes;
    if (split.by_position != ByPosition::No) {
      parent.offset = split.by_position == ByPosition::Outer ? inner.offset : outer.offset;
      return;
    }
    Expr base = outer.offset * split.factor;
    if (split.tail == Tail::Shift) {
      base = minimum(base, maximum(parent.extent - split.factor, index_constant(0)));
      space_.repeats = true;
    }
    parent.offset = base + inner.offset;
    // A mask is cheaper than lanes that repeat a point.
    if (split.tail == Tail::RoundUp && !inner.has_lanes) {
      parent.offset = minimum(parent.offset, parent.extent - 1);
      space_.repeats = true;
    } else {
      conditions_.push_back({parent.extent - parent.offset - 1, parent.reduces});
    }
  }

  void undo(const Fuse& fuse) {
    const Variable& fused = variables_.at(fuse.fused);
    const Expr width = extent_of(fuse.inner);
    // The clamp changes nothing, and tells the simplifier the range of the quotient.
    const Expr quotient =
        minimum(make(Op::FloorDiv, {fused.offset, width}), extent_of(fuse.outer) - 1);
    for (const auto& [symbol, value] :
         {std::pair(fuse.outer, quotient),
          std::pair(fuse.inner, make(Op::Mod, {fused.offset, width}))}) {
      Variable& part = variables_.at(symbol);
      derived_.push_back({Symbol(symbol.name(), Scalar::Index), value});
      part = {part.extent, var(derived_.back().name), fused.reduces, fused.has_lanes};
      conditions_.push_back({part.extent - 1, part.reduces, fused.offset});
    }
    space_.fusions.push_back({variables_.at(fuse.outer).offset.symbol(),
                              variables_.at(fuse.inner).offset.symbol(), fused.offset, width});
  }

  void undo(const Skew& skew) {
    const Variable& along = variables_.at(skew.along);
    const Variable& skewed = variables_.at(skew.skewed);
    Variable& parent = variables_.at(skew.parent);
    const Expr steps = skew.factor >= 0 ? along.offset : along.extent - along.offset - 1;
    parent.offset = skewed.offset - steps * std::abs(skew.factor);
    parent.has_lanes = skewed.has_lanes || along.has_lanes;
    for (const Expr& inside : {parent.offset, parent.extent - parent.offset - 1}) {
      conditions_.push_back({inside, false});
      slants_.push_back(inside);
    }
  }

  void undo(const Reverse& reverse) {
    Variable& parent = variables_.at(reverse.parent);
    parent = variables_.at(reverse.reversed);
    parent.offset = parent.extent - parent.offset - 1;
  }

  /// Binds each variable as far out as it can be, and renames everything from the outside in,
  /// which is the order that the simplifier relies on.
  void name_in_nesting_order() {
    std::set<Symbol> unbound;
    for (const Level& level : space_.levels) {
      unbound.insert(level.index);
    }
    for (std::vector<Let>* lets : {&loaded_, &derived_}) {
      for (Let& let : *lets) {
        let.value = substitute(let.value, space_.values);
        unbound.insert(let.name);
      }
    }
    Substitution renamed;
    const auto bind = [&](const Symbol& old) {
      const Symbol fresh(old.name(), Scalar::Index);
      unbound.erase(old);
      renamed[old] = var(fresh);
      return fresh;
    };
    const auto bind_ready = [&](const std::vector<Let>& lets, std::vector<Let>& place) {
      for (const Let& let : lets) {
        const auto is_used = [&](const Symbol& symbol) { return uses(let.value, symbol); };
        if (unbound.contains(let.name) && std::ranges::none_of(unbound, is_used)) {
          const Expr value = substitute(let.value, renamed);
          place.push_back({bind(let.name), value});
        }
      }
    };
    // A recurrence may write the data of a range in any iteration outside the reduction.
    bool may_load = stage_.recurrence == 0;
    for (Level& level : space_.levels) {
      may_load = may_load || level.reduces;
      bind_ready(may_load ? loaded_ : std::vector<Let>(), level.loaded);
      bind_ready(derived_, level.loaded);
      level.index = bind(level.index);
      bind_ready(derived_, level.derived);
    }
    bind_ready(loaded_, space_.loaded);

    const auto final_form = [&](const Expr& expr) {
      return simplify(substitute(substitute(expr, space_.values), renamed));
    };
    for (Level& level : space_.levels) {
      level.extent = final_form(level.extent);
      for (Binder& part : level.parts) {
        part = {final_form(var(part.index)).symbol(), part.begin, final_form(part.end)};
      }
    }
    for (const auto& [value, on_reduction, fused] : conditions_) {
      // The loops further out may be those of a whole recurrence, which runs even if this is empty.
      const std::set<size_t> guarded =
          fused && stage_.member ? space_.levels_of(final_form(fused)) : std::set<size_t>();
      space_.constraints.push_back(
          {Polynomial(final_form(value)), on_reduction, guarded.empty() ? 0 : *guarded.begin()});
    }
    for (auto& [outer, inner, fused, width] : space_.fusions) {
      outer = final_form(var(outer)).symbol();
      inner = final_form(var(inner)).symbol();
      fused = final_form(fused);
      width = final_form(width);
    }
    for (const Expr& slant : slants_) {
      space_.slants.emplace_back(final_form(slant));
    }
    for (auto& [index, value] : space_.values) {
      value = simplify(substitute(value, renamed));
    }
  }

  /// A loop outside one that its extent uses runs over the widest range, under a constraint.
  void close_extents() {
    for (int level = static_cast<int>(space_.levels.size()) - 1; level >= 0; --level) {
      Level& loop = space_.levels[level];
      const std::vector<Binder> inside = space_.binders_inside(level);
      if (std::ranges::none_of(inside, [&](const auto& b) { return uses(loop.extent, b.index); })) {
        continue;
      }
      space_.constraints.push_back({Polynomial(loop.extent - var(loop.index) - 1), true});
      const Interval widest = widened(
          interval_over(loop.extent, inside, facts_),
          [](const Expr& part) { return part->reads_memory; }, facts_);
      if (!widest.end) {
        refuse_order(level);
      }
      loop.extent = simplify(widest.end - 1, facts_);
    }
  }

  [[noreturn]] void refuse_order(int level) const {
    const Loop& inner = stage_.loops[*space_.levels_of(space_.levels[level].extent).rbegin()];
    const std::string& name = stage_.loops[level].variable.name();
    const bool by_lanes = inner.kind == LoopKind::Vectorized;
    throw Error(
        inner.location,
        fmt::format("the range of loop `{}` of {} comes from data that {} picks", name,
                    describe(stage_),
                    by_lanes ? "each lane" : "the inner loop `" + inner.variable.name() + "`"),
        by_lanes ? fmt::format("vectorize `{}`, or a loop that its range does not use", name)
                 : fmt::format("keep `{}` outside `{}`", inner.variable.name(), name));
  }

  const Stage& stage_;
  Facts& facts_;
  LoopSpace space_;
  std::map<Symbol, Variable> variables_;
  std::map<Symbol, Expr> begins_;
  std::vector<Let> loaded_;
  std::vector<Let> derived_;
  std::vector<Expr> slants_;
  std::vector<Condition> conditions_;
};

int64_t limit_of(const Stage& stage, const Loop& loop, const Expr& extent, const Facts& facts) {
  struct Request {
    std::string_view verb;
    std::string_view directive;
    int64_t most;
  };
  const Request copies = loop.kind == LoopKind::Vectorized
                             ? Request{"vectorize", "vectorize", max_lanes}
                             : Request{"unroll", "unroll", max_unroll};
  const auto [verb, directive, most] =
      loop.kind == LoopKind::Parallel
          ? Request{"give a thread to each iteration of", "gpu_threads", Gpu().max_block_threads}
          : copies;
  const std::optional<int64_t> limit = facts.constant_upper_bound(extent);
  if (!limit || *limit > most) {
    throw Error(
        loop.location,
        fmt::format(
            "cannot {} loop `{}` of {}: {}", verb, loop.variable.name(), describe(stage),
            limit ? fmt::format("it has up to {} iterations, and the limit is {}", *limit, most)
                  : "its extent has no constant bound"),
        fmt::format("give a count, as in `{}({}, 8)`", directive, loop.variable.name()));
  }
  return std::max<int64_t>(*limit, 1);
}

void add_points(const std::vector<Let>& lets, std::vector<Binder>& binders) {
  for (const Let& let : lets) {
    binders.push_back({let.name, let.value, let.value + 1});
  }
}

}  // namespace

std::vector<Binder> LoopSpace::binders_inside(int level) const {
  std::vector<Binder> binders;
  for (auto inner = levels.begin() + (level + 1); inner != levels.end(); ++inner) {
    add_points(inner->loaded, binders);
    binders.push_back({inner->index, index_constant(0), inner->extent});
    add_points(inner->derived, binders);
  }
  add_points(loaded, binders);
  return binders;
}

std::vector<Binder> LoopSpace::box_inside(int level, Facts& facts) const {
  const std::vector<Binder> inside = binders_inside(level);
  const auto is_fused = [&](const std::set<size_t>& moving) {
    return std::ranges::any_of(moving, [&](size_t one) { return !levels[one].derived.empty(); });
  };
  std::vector<Binder> box;
  for (const Binder& binder : domain) {
    const Expr& value = values.at(binder.index);
    Interval range{value, value + 1};
    const std::set<size_t> moving = levels_of(value);
    if (!binder.begin->reads_memory && !binder.end->reads_memory && !moving.empty() &&
        std::cmp_greater(*moving.begin(), level) && is_fused(moving)) {
      // Intervals cannot see that the parts of a fused loop cover it all.
      range = {binder.begin, binder.end};
    } else if (std::ranges::any_of(inside, [&](const Binder& b) { return uses(value, b.index); })) {
      range = intersection(interval_over(value, inside, facts, slants), {binder.begin, binder.end});
    }
    range = simplify(range, facts);
    box.push_back({binder.index, range.begin, range.end});
  }
  return box;
}

LoopSpace LoopSpace::unfused_inside(int level) const {
  LoopSpace space = *this;
  space.levels.resize(level + 1);
  for (auto inner = levels.begin() + (level + 1); inner != levels.end(); ++inner) {
    // Each fusion derives two variables. Any others would need the fused loop.
    if (inner->limit > 0 || inner->derived.size() + 2 != 2 * inner->parts.size() ||
        !inner->loaded.empty()) {
      space.levels.push_back(*inner);
      continue;
    }
    for (const Binder& part : inner->parts) {
      space.levels.push_back({part.index, part.end, inner->kind, 0, inner->reduces});
      std::erase_if(space.fusions, [&](const Fusion& fusion) {
        return fusion.outer == part.index || fusion.inner == part.index;
      });
    }
  }
  return space;
}

std::set<size_t> LoopSpace::levels_of(const Expr& expr) const {
  const Expr over_loops = expanded(expr);
  std::set<size_t> used;
  for (size_t level = 0; level < levels.size(); ++level) {
    if (uses(over_loops, levels[level].index)) {
      used.insert(level);
    }
  }
  return used;
}

Expr LoopSpace::expanded(const Expr& expr) const {
  Substitution definitions;
  const auto add = [&](const std::vector<Let>& lets) {
    for (const Let& let : lets) {
      definitions[let.name] = substitute(let.value, definitions);
    }
  };
  for (const Level& level : levels) {
    add(level.loaded);
    add(level.derived);
  }
  add(loaded);
  return substitute(expr, definitions);
}

LoopSpace make_loop_space(const Stage& stage, std::vector<Binder> domain, const Expr& where,
                          Facts& facts, const ListedIndices& listed) {
  return SpaceBuilder(stage, facts).build(std::move(domain), where, listed);
}

LoopSpace make_loop_space(const Stage& stage, std::vector<Binder> domain, const Expr& where,
                          Facts& facts) {
  return make_loop_space(stage, std::move(domain), where, facts, {});
}

void find_limits(const Stage& stage, LoopSpace& space, Facts& facts) {
  const Facts::Scope scope(facts);
  for (size_t position = 0; position < space.levels.size(); ++position) {
    Level& level = space.levels[position];
    if (level.requests.is_lane_of_entries) {
      level.limit = level.requests.limit;
    } else if (level.requests.entries_per_task > 0 && level.kind != LoopKind::Parallel) {
      level.kind = LoopKind::Serial;
    } else if (level.kind == LoopKind::Vectorized || level.kind == LoopKind::Unrolled ||
               stage.loops[position].unit > GpuUnit::Blocks) {
      level.limit = limit_of(stage, stage.loops[position], level.extent, facts);
    }
    facts.assume_non_negative(Polynomial(var(level.index)));
    facts.assume_non_negative(Polynomial(level.extent - var(level.index) - 1));
  }
  assign_gpu_axes(stage, space);
}

Expr name_data(const Expr& expr, const std::string& name, std::vector<Let>& lets) {
  return replace(expr, [&](const Expr& node) {
    if (!node->reads_memory) {
      return node;
    }
    if (node.op() != Op::Cast && node.op() != Op::If) {
      return Expr();
    }
    const auto known = std::ranges::find(lets, node, &Let::value);
    return var(known != lets.end()
                   ? known->name
                   : lets.emplace_back(Let{Symbol(name, Scalar::Index), node}).name);
  });
}

}  // namespace weft::schedule
