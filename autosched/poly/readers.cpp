#include "autosched/poly/readers.h"

#include <fmt/format.h>

#include <algorithm>

#include "autosched/base/chain_writer.h"
#include "schedule/reduction_stages.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

/// A reader with more work for each element gains from having many steps at once.
constexpr double most_work_for_each_element = 4;

const Stage& outermost_leader(const Stage& member) {
  const Stage* leader = &member;
  while (leader->compute_site.stage != nullptr) {
    leader = leader->compute_site.stage;
  }
  return *leader;
}

/// The subscript of `access` that follows an index of the leader.
Expr subscript_along(const Stage& member, const Stage& leader, const Symbol& index,
                     const Expr& access) {
  for (size_t d = 0; d < member.indices.size(); ++d) {
    const Stage* stage = &member;
    size_t along = d;
    for (; stage != &leader && stage->member->links[along]; stage = stage->compute_site.stage) {
      along = stage->member->links[along]->dimension;
    }
    if (stage == &leader && leader.indices[along].index == index) {
      return access.arg(d);
    }
  }
  return {};
}

/// Whether `subscript` moves with one of `binders` alone.
bool follows(const Expr& subscript, std::span<const Binder> binders) {
  return subscript && std::ranges::any_of(binders, [&](const Binder& binder) {
           const auto parts = Polynomial(subscript).linear_in(binder.index);
           return parts && parts->coefficient.as_constant() == 1 && parts->rest.is_constant();
         });
}

class ReaderPlacer {
 public:
  ReaderPlacer(const Model& model, const Outline& outline, const std::set<std::string>& named)
      : model_(model), outline_(outline), named_(named) {}

  schedule::Schedule run() {
    for (const Stage& member : model_.pipeline.stages) {
      if (member.member && is_on_demand(model_.pipeline, member) &&
          model_.estimates.bytes(member.tensor) > model_.machine.capacity(L2)) {
        place_readers(member);
      }
    }
    return std::move(result_);
  }

 private:
  void place_readers(const Stage& member) {
    for (const auto& [reader, read] : model_.estimates.uses_of(member.tensor)) {
      if (reader->recurrence != member.recurrence && is_open(*reader) &&
          is_light(*reader, member) && read.binders.empty() && !placed_.contains(reader) &&
          place(*reader, member, read.access)) {
        placed_.insert(reader);
      }
    }
  }

  bool is_open(const Stage& reader) const {
    const Tensor* tensor = reader.tensor ? &model_.pipeline.program.tensor(reader.tensor) : nullptr;
    return reader.kind == schedule::StageKind::Definition &&
           !outline_.finished.contains(reader.name) && !reader.name.empty() &&
           !named_.contains(reader.name) && !outline_.batches.contains(reader.name) &&
           !reader.is_gathered && !tensor->format && reader.block == nullptr;
  }

  bool is_light(const Stage& reader, const Stage& member) const {
    double work = 1;
    for (const Extent& extent :
         model_.estimates.index_extents(reader, model_.estimates.region(reader))) {
      work *= static_cast<double>(extent.count);
    }
    return work <= most_work_for_each_element * volume(model_.estimates.region(member));
  }

  /// The innermost loop that carries, such that `binders` follow it and all loops around it.
  const schedule::Loop* innermost_followed(const Stage& member, const Expr& access,
                                           std::span<const Binder> binders) const {
    const Stage& leader = outermost_leader(member);
    const auto carrying = outline_.carrying.find(leader.name);
    const schedule::Loop* innermost = nullptr;
    for (const schedule::Loop& loop : leader.loops) {
      const std::vector<Symbol> origins = origins_of(leader, loop.variable);
      const auto is_followed = [&](const Symbol& index) {
        return follows(subscript_along(member, leader, index, access), binders);
      };
      if (carrying == outline_.carrying.end() || loop.reduces ||
          !std::ranges::all_of(origins, is_followed)) {
        break;
      }
      if (std::ranges::any_of(carrying->second, [&](size_t d) {
            return origins.back() == leader.indices[d].index;
          })) {
        innermost = &loop;
      }
    }
    return innermost;
  }

  bool place(const Stage& reader, const Stage& member, const Expr& access) {
    const std::string reason =
        fmt::format("reads each step of `{}` as it comes, so that no history is kept", member.name);
    const std::string& leader = outermost_leader(member).name;
    if (const schedule::Loop* loop = innermost_followed(member, access, reader.indices)) {
      ChainWriter(reader)
          .add("compute_with", {leader, loop->variable.name()})
          .because(reason)
          .append_to(result_);
      return true;
    }
    // A reduction over the steps first keeps a partial result for each.
    if (!reader.reduction || reader.reduction->binders.size() < 2 ||
        !schedule::combining_op(reader.reduction->reducer)) {
      return false;
    }
    std::vector<Binder> binders = reader.indices;
    binders.push_back(reader.reduction->binders.front());
    const schedule::Loop* loop = innermost_followed(member, access, binders);
    if (loop != nullptr) {
      const std::string& step = binders.back().index.name();
      const Stage part{.name = fmt::format("{}_by_{}", reader.tensor.name(), step),
                       .location = reader.location};
      ChainWriter(reader)
          .add("rfactor", {step, part.name})
          .because("combines a result for each step")
          .append_to(result_);
      ChainWriter(part)
          .add("compute_with", {leader, loop->variable.name()})
          .because(reason)
          .append_to(result_);
    }
    return loop != nullptr;
  }

  const Model& model_;
  const Outline& outline_;
  const std::set<std::string>& named_;
  std::set<const Stage*> placed_;
  schedule::Schedule result_;
};

}  // namespace

schedule::Schedule bring_readers_inside(const Model& model, const Outline& outline,
                                        const std::set<std::string>& named) {
  return ReaderPlacer(model, outline, named).run();
}

}  // namespace weft::autosched
