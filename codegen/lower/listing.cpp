#include "codegen/lower/listing.h"

#include <algorithm>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;
using schedule::Box;
using schedule::Stage;

Expr clamped(const Expr& value, const Expr& begin, const Expr& end) {
  return maximum(minimum(value, end - 1), begin);
}

/// Whether any element is needed that has the given values of some indices.
Expr is_any_needed(const Stage& stage, const Box& region, Substitution values,
                   const Memory& memory) {
  Reduction search{Reducer::Any};
  for (size_t d = 0; d < region.size(); ++d) {
    const Symbol& index = stage.indices[d].index;
    if (!values.contains(index) && uses(stage.skip->needed, index)) {
      search.binders.push_back(
          {Symbol(index.name(), Scalar::Index), region[d].begin, region[d].end});
      values[index] = var(search.binders.back().index);
    }
  }
  search.body = substitute(stage.skip->needed, values);
  return memory.lower_anywhere(search.binders.empty() ? search.body : reduce(search));
}

/// Lists the needed ones among the entries of `all`, or else among the values of the skipped index.
Listing list_needed(const Stage& stage, const Box& region, const Listing* all, const Memory& memory,
                    Facts& facts, Block& block) {
  Listing kept = Listing::allocate(
      stage, all != nullptr ? all->dimensions : std::vector{*stage.skip->dimension}, region, block);
  const Interval& range = region[kept.dimensions.back()];
  const Symbol found("found", Scalar::Index);
  const Symbol total(stage.tensor.name() + "_needed", Scalar::I64);
  For each{Symbol("candidate", Scalar::Index), index_constant(0),
           all != nullptr ? all->count : range.end - range.begin};
  Substitution values;
  Block keep;
  for (size_t which = 0; which < kept.dimensions.size(); ++which) {
    const size_t d = kept.dimensions[which];
    const Expr value = all != nullptr ? all->value(which, var(each.index), region[d])
                                      : range.begin + var(each.index);
    values[stage.indices[d].index] = named(stage.indices[d].index.name(), value, each.body);
    keep.push_back(
        {Store{kept.lists[which], read(found), cast(Scalar::I64, values[stage.indices[d].index])}});
  }
  keep.push_back({Assign{found, read(found) + 1}});
  append(each.body, guarded(is_any_needed(stage, region, values, memory), std::move(keep)));
  // The count goes through memory so that a GPU can make the list.
  append(block, {{Allocate{total, {}}},
                 {Declare{found, index_constant(0)}},
                 {std::move(each)},
                 {Store{total, index_constant(0), cast(Scalar::I64, read(found))}}});
  kept.set_count(load(total, index_constant(0)), facts, block);
  return kept;
}

}  // namespace

Listing Listing::allocate(const Stage& stage, std::vector<size_t> dimensions, const Box& region,
                          Block& block) {
  Listing listing{std::move(dimensions), {}, index_constant(1), index_constant(0)};
  for (const size_t d : listing.dimensions) {
    listing.room = listing.room * maximum(region[d].end - region[d].begin, index_constant(1));
  }
  for (const size_t d : listing.dimensions) {
    listing.lists.emplace_back(stage.tensor.name() + "_" + stage.indices[d].index.name() + "_list",
                               Scalar::I64);
    block.push_back({Allocate{listing.lists.back(), {listing.room}}});
  }
  return listing;
}

Expr Listing::value(size_t which, const Expr& position, const Interval& range) const {
  const Expr entry = load(lists[which], clamped(first + position, index_constant(0), room));
  return clamped(cast(Scalar::Index, entry), range.begin, range.end);
}

schedule::ListedIndices Listing::take_over(std::vector<Binder>& domain) const {
  schedule::ListedIndices listed{domain[dimensions.back()].index};
  for (size_t which = 0; which < dimensions.size(); ++which) {
    Binder& binder = domain[dimensions[which]];
    listed.values[binder.index] =
        value(which, index_var(listed.position), {binder.begin, binder.end});
    binder = {binder.index, index_constant(0),
              binder.index == listed.position ? count : index_constant(1)};
  }
  return listed;
}

void Listing::set_count(const Expr& loaded, Facts& facts, Block& block) {
  const Expr raw = named("listed", cast(Scalar::Index, loaded), block);
  const Expr bounded = minimum(maximum(raw, index_constant(0)), room);
  count = named("count", bounded, block);
  facts.assume_value(count.symbol(), bounded);
}

Block skip_needless_work(const Stage& stage, const Box& region, const Listing* listing,
                         const Memory& memory, Facts& facts, const NestMaker& nest) {
  if (!stage.skip || as_integer(stage.skip->needed) == 1) {
    return nest(listing);
  }
  const Facts::Scope scope(facts);
  Block block;
  if (listing != nullptr || stage.skip->dimension) {
    const Listing kept = list_needed(stage, region, listing, memory, facts, block);
    append(block, guarded(less(index_constant(0), kept.count), nest(&kept)));
    return block;
  }
  const Symbol is_needed(stage.tensor.name() + "_is_needed", Scalar::Bool);
  block = {{Allocate{is_needed, {}}},
           {Store{is_needed, index_constant(0), is_any_needed(stage, region, {}, memory)}}};
  append(block, guarded(load(is_needed, index_constant(0)), nest(nullptr)));
  return block;
}

}  // namespace weft::codegen
