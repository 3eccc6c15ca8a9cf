#include "schedule/recurrence/liveness.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/index/arithmetic.h"
#include "schedule/recurrence/order_check.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr int64_t max_automatic_fold = 4096;
constexpr int max_orders_tried = 6;

/// A folded dimension. Places are reused in `direction`.
struct Ring {
  size_t dimension = 0;
  int direction = 1;
  int64_t extent = 1;
};

class Liveness {
 public:
  Liveness(const Pipeline& pipeline, const Stage& member, const Dependences& dependences,
           Timing& timing, IndexSets& sets)
      : domain_(pipeline.domains.at(member.tensor)),
        member_(member),
        dependences_(dependences),
        timing_(timing),
        sets_(sets) {}

  /// The smallest ring along one dimension that loses nothing, if no other is folded.
  /// Nothing if its extent would be more than `most`.
  std::optional<Ring> least_ring(size_t dimension, int64_t most) {
    std::optional<Ring> best;
    for (const int direction : {1, -1}) {
      const Affine ahead = advance({dimension, direction});
      std::optional<int64_t> furthest = 0;
      for_each_clash({{dimension, direction, 1}}, [&](const Set& clash) {
        sets_.solver().start_query();
        const std::optional<int64_t> reach = ahead.where(clash).greatest();
        furthest =
            reach && *reach < most ? std::optional(std::max(*reach, *furthest)) : std::nullopt;
        return furthest.has_value();
      });
      if (furthest && (!best || *furthest + 1 < best->extent)) {
        best = {dimension, direction, *furthest + 1};
      }
      if (best && best->extent <= 2) {
        break;
      }
    }
    return best;
  }

  /// Nothing if the rings are safe together. Else elements that would lose their place too soon.
  std::optional<Set> clash_of(std::vector<Ring> rings) {
    std::optional<Set> first;
    std::ranges::sort(rings, {}, &Ring::dimension);
    int tries = 0;
    do {
      bool clashes = false;
      for_each_clash(rings, [&](const Set& clash) {
        first = first ? first : clash;
        return !(clashes = true);
      });
      if (!clashes) {
        return std::nullopt;
      }
    } while (++tries < max_orders_tried &&
             std::ranges::next_permutation(rings, {}, &Ring::dimension).found);
    return first;
  }

 private:
  Affine advance(const Ring& ring) const {
    return (sets_.subscript(Part::Overwriter, ring.dimension) -
            sets_.subscript(Part::Source, ring.dimension)) *
           ring.direction;
  }

  /// Pairs of elements that share a place, the second taking it later. The first ring counts most.
  Set successors(const std::vector<Ring>& rings) {
    sets_.solver().start_query();
    const Affine zero = sets_.constant(0);
    Set same_place = sets_.elements(domain_, Part::Source) &
                     sets_.elements(domain_, Part::Overwriter) & sets_.context();
    for (size_t d = 0; d < domain_.size(); ++d) {
      const auto ring = std::ranges::find(rings, d, &Ring::dimension);
      const Affine ahead = advance({d});
      same_place = same_place & ahead.equals(ring != rings.end()
                                                 ? ahead.floor_divided(ring->extent) * ring->extent
                                                 : zero);
    }
    Set later = sets_.solver().nothing();
    for (const Ring& ring : std::views::reverse(rings)) {
      later = (zero < advance(ring)) | (advance(ring).equals(zero) & later);
    }
    return same_place & later;
  }

  /// `visit` gets sets that are not surely empty, and returns whether to go on.
  void for_each_clash(const std::vector<Ring>& rings,
                      const std::function<bool(const Set&)>& visit) {
    const Set pairs = successors(rings);
    const Set wanted_later = pairs & dependences_.read_later.at(&member_);
    if (!wanted_later.is_surely_empty() && !visit(wanted_later)) {
      return;
    }
    const Event overwrite = timing_.overwrite(member_, Part::Overwriter);
    const auto precedes = [&](const Set& set, const Event& event, bool reads_first) {
      return timing_.precedes(set, event, overwrite, [&](const Disorder& wrong) {
        return (wrong.is_tie && reads_first) || visit(wrong.pairs);
      });
    };
    if (!precedes(pairs, timing_.write(member_, Part::Source), false)) {
      return;
    }
    // One statement reads its operands before it stores, unless it stores partial results.
    const bool stores_last =
        overwrite.steps.size() == timing_.write(member_, Part::Overwriter).steps.size();
    const bool is_exact = !member_.folds.empty();  // A refusal has to be true.
    for (const Dependence& dependence : dependences_.inside) {
      if (dependence.source == &member_ && dependence.wait == nullptr &&
          !precedes(pairs & (is_exact ? dependence.pairs : dependence.rough_pairs()),
                    timing_.last_read(dependence), stores_last)) {
        return;
      }
    }
  }

  const Box& domain_;
  const Stage& member_;
  const Dependences& dependences_;
  Timing& timing_;
  IndexSets& sets_;
};

std::vector<Ring> requested_rings(const Stage& member, Liveness& liveness, IndexSets& sets) {
  std::vector<Ring> rings;
  for (const Fold& fold : member.folds) {
    const std::optional<Ring> least = liveness.least_ring(fold.dimension, max_split_factor);
    Ring ring = least.value_or(Ring{fold.dimension});
    ring.extent = fold.extent != 0
                      ? fold.extent
                      : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(ring.extent)));
    rings.push_back(ring);
    const std::optional<Set> clash = liveness.clash_of(rings);
    if (!clash) {
      continue;
    }
    const std::string& index = member.indices[fold.dimension].index.name();
    const Witness witness(*clash, sets);
    throw Error(
        fold.location,
        fmt::format("cannot fold `{}` of {} to {}: {} would take the place of {}, which is "
                    "still needed{}",
                    index, describe(member), ring.extent, witness.element(member, Part::Overwriter),
                    witness.element(member, Part::Source), witness.sizes()),
        least && least->extent > ring.extent
            ? fmt::format("write `fold({}, {})`", index, least->extent)
            : "remove `fold`: a recurrence folds by itself as far as it can");
  }
  return rings;
}

std::vector<Ring> automatic_rings(const Pipeline& pipeline, const Stage& member,
                                  Liveness& liveness) {
  const bool has_vectors = std::ranges::any_of(pipeline.stages, [&](const Stage& stage) {
    return stage.recurrence == member.recurrence && !stage.loops.empty() &&
           stage.loops.back().kind == LoopKind::Vectorized;
  });
  const Box& domain = pipeline.domains.at(member.tensor);
  const Tensor& tensor = pipeline.program.tensor(member.tensor);
  std::vector<Ring> rings;
  if (tensor.latched_dimension && !liveness.clash_of({{*tensor.latched_dimension}})) {
    rings.push_back({*tensor.latched_dimension});
  }
  const size_t outer = rings.size();
  for (size_t d = 0; d < domain.size(); ++d) {
    const bool is_contiguous =
        d == (member.layout.empty() ? domain.size() - 1 : member.layout.back());
    const bool has_lanes =
        is_contiguous && has_vectors && std::ranges::count(tensor.paces, d, &Pace::dimension) == 0;
    const int64_t extent =
        as_integer(domain[d].end - domain[d].begin).value_or(2 * max_automatic_fold);
    // Folding along a vector would turn its loads into gathers.
    std::optional<Ring> ring =
        has_lanes || extent < 2 || d == tensor.latched_dimension
            ? std::nullopt
            : liveness.least_ring(d, std::min(extent / 2, max_automatic_fold));
    if (!ring) {
      continue;
    }
    if (is_contiguous) {
      ring->extent = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(ring->extent)));
    }
    rings.push_back(*ring);
    if (rings.size() > 1 && liveness.clash_of(rings)) {
      // Two rings may be safe together if the outer one has a place to spare.
      ++rings[outer].extent;
      if (liveness.clash_of(rings)) {
        --rings[outer].extent;
        rings.pop_back();
      }
    }
  }
  return rings;
}

}  // namespace

void fold_member(const Pipeline& pipeline, Stage& member, const Dependences& dependences,
                 Timing& timing, IndexSets& sets) {
  if (!is_on_demand(pipeline, member)) {
    return;
  }
  Liveness liveness(pipeline, member, dependences, timing, sets);
  for (const Ring& ring : member.folds.empty() ? automatic_rings(pipeline, member, liveness)
                                               : requested_rings(member, liveness, sets)) {
    member.member->folds[ring.dimension] = ring.extent;
  }
}

}  // namespace weft::schedule
