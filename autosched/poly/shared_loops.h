// The outer loops of recurrences: their order, skews, tiles and wavefronts.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "autosched/model/model.h"
#include "autosched/poly/profile.h"
#include "schedule/mentions.h"
#include "schedule/recurrence/cycles.h"

namespace weft::autosched {

/// What is settled about the stages of recurrences once their outer loops are, by stage name.
struct Outline {
  /// A stage that is computed ahead for some steps at a time.
  struct Batch {
    size_t dimension = 0;
    int64_t steps = 0;
  };

  std::map<std::string, std::set<size_t>> carrying;  // The dimensions along which it must wait.
  std::map<std::string, Batch> batches;
  std::set<std::string> finished;  // They have their inner loops too.
  std::string batch_size;          // The size of a free dimension, where steps are products.
};

/// May write all the outer loops of an outermost knot's leader, and then says so.
using OuterLoopWriter = std::function<bool(const KnotProfile&, const schedule::Knot&)>;

/// The stages whose outer loops a written schedule has a say in.
std::set<std::string> directed_stages(const std::vector<schedule::Segment>& segments);

/// Adds chains for the leaders of each recurrence that has no stage in `named`. `pipeline` is the
/// model's, whose members are not nested. Without `may_tile`, loops keep to the plain order.
Outline write_shared_loops(const Model& model, schedule::Pipeline& pipeline,
                           const schedule::RootRegions& regions, const std::set<std::string>& named,
                           bool may_tile, schedule::Schedule& schedule,
                           const OuterLoopWriter& instead = {});

}  // namespace weft::autosched
