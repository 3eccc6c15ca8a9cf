#include "schedule/recurrence/members.h"

#include <algorithm>

#include "ir/index/arithmetic.h"
#include "schedule/reads.h"

namespace weft::schedule {

using namespace ir;

Interval along(const Link& link, const Interval& range) {
  return link.sign > 0 ? Interval{range.begin + link.offset, range.end + link.offset}
                       : Interval{link.offset - range.end + 1, link.offset - range.begin + 1};
}

Box linked_region(const Stage& member, std::span<const Binder> leader, Box whole, Facts& facts) {
  for (size_t d = 0; d < member.member->links.size(); ++d) {
    if (const std::optional<Link>& link = member.member->links[d]) {
      const Binder& range = leader[link->dimension];
      whole[d] = simplify(intersection(along(*link, {range.begin, range.end}), whole[d]), facts);
    }
  }
  return whole;
}

void keep_within_domain(const Pipeline& pipeline, const Stage& stage, LoopSpace& space) {
  if (!stage.member) {
    return;
  }
  size_t first_level = 0;
  for (const Stage& other : pipeline.stages) {
    if (other.member && other.compute_site.stage == &stage) {
      first_level = std::max<size_t>(first_level, other.compute_site.level + 1);
    }
  }
  const Box& domain = pipeline.domains.at(stage.tensor);
  for (size_t d = 0; d < domain.size(); ++d) {
    const Expr& value = space.values.at(stage.indices[d].index);
    const Interval& span = stage.member->span[d];
    if (!(span.begin == domain[d].begin)) {
      space.constraints.push_back({Polynomial(value - domain[d].begin), false, first_level});
    }
    if (!(span.end == domain[d].end)) {
      space.constraints.push_back({Polynomial(domain[d].end - value - 1), false, first_level});
    }
  }
}

bool runs_last(const Pipeline& pipeline, const Stage& stage) {
  const Site& site = stage.compute_site;
  if (stage.recurrence == 0 || site.stage == nullptr) {
    return false;
  }
  if (stage.member) {
    return stage.member->runs_last;
  }
  return std::ranges::none_of(pipeline.stages, [&](const Stage& reader) {
    if (reader.recurrence != stage.recurrence || !tensors_read(reader).contains(stage.tensor)) {
      return false;
    }
    const Stage* beside = &reader;
    while (beside != nullptr && beside->compute_site != site) {
      beside = beside->compute_site.stage;
    }
    return beside == nullptr || !runs_last(pipeline, *beside);
  });
}

}  // namespace weft::schedule
