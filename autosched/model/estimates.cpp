#include "autosched/model/estimates.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "ir/index/polynomial.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;
using schedule::StageKind;

/// For a range that only data decides, such as a row of a ragged tensor.
constexpr int64_t guessed_extent = 32;
/// A range this wide was never bounded.
constexpr double boundless = 1e11;

constexpr Range everywhere{-10 * boundless, 10 * boundless, unknown_data};

}  // namespace

double volume(const Region& region) {
  double points = 1;
  for (const Range& range : region) {
    points *= static_cast<double>(range.extent());
  }
  return points;
}

Estimates::Estimates(const schedule::Pipeline& pipeline, const Sizes& sizes, const Machine& machine)
    : pipeline_(pipeline), sizes_(sizes), machine_(machine), readers_(pipeline) {
  for (const auto& [tensor, domain] : pipeline.domains) {
    shapes_[tensor] = cut_to_domain(tensor, Region(domain.size(), everywhere));
  }
  for (const Symbol& parameter : pipeline.program.parameters) {
    parameter_bytes_ += shapes_.contains(parameter) ? bytes(parameter) : 0;
  }
  const auto at_root = [&](const Stage& reader) {
    const auto found = regions_.find(&reader);
    return found != regions_.end() ? &found->second : nullptr;
  };
  for (const Stage& stage : std::views::reverse(pipeline.stages)) {
    Region region;
    if (stage.kind != StageKind::Definition) {
      Scope scope = scope_of(stage, {});
      for (const auto& [index, range] :
           scope | std::views::drop(scope.size() - stage.indices.size())) {
        region.push_back(range);
      }
    } else {
      const bool follows_readers = is_on_demand(pipeline, stage) && !stage.member;
      region = follows_readers ? needed(stage.tensor, at_root) : shapes_.at(stage.tensor);
      shapes_[stage.tensor] = region;
      definitions_[stage.tensor] = &stage;
    }
    regions_[&stage] = std::move(region);
  }
}

Range Estimates::range_of(const Expr& begin, const Expr& end, const Scope& scope) const {
  const Range from = sizes_.range_of(begin, scope);
  const Range to = sizes_.range_of(end, scope);
  return {from.first, to.last - 1, from.unknowns | to.unknowns};
}

Region Estimates::cut_to_domain(const Symbol& tensor, Region region) const {
  const schedule::Box& domain = pipeline_.domains.at(tensor);
  for (size_t d = 0; d < region.size(); ++d) {
    Range& range = region[d];
    const Range limit = range_of(domain[d].begin, domain[d].end, {});
    if (domain[d].is_bounded()) {
      range.unknowns = (range.last - range.first > boundless ? 0 : range.unknowns) | limit.unknowns;
    }
    range.first = std::max(range.first, limit.first);
    range.last = std::min(range.last, limit.last);
    if (range.last - range.first > boundless) {
      range = {0, guessed_extent - 1, unknown_data};
    }
  }
  return region;
}

void Estimates::bind(const std::vector<Binder>& binders, Scope& scope) const {
  for (const Binder& binder : binders) {
    scope.emplace_back(binder.index, range_of(binder.begin, binder.end, scope));
  }
}

Scope Estimates::scope_of(const Stage& stage, const Region& region) const {
  Scope scope = stage.block != nullptr ? scope_of(*stage.block, {}) : Scope();
  if (region.empty()) {
    bind(stage.indices, scope);
  }
  for (size_t d = 0; d < region.size(); ++d) {
    scope.emplace_back(stage.indices[d].index, region[d]);
  }
  if (stage.reduction) {
    bind(stage.reduction->binders, scope);
  }
  return scope;
}

Region Estimates::needed(const Symbol& tensor,
                         const std::function<const Region*(const Stage&)>& of_reader) const {
  std::optional<Region> region;
  const Stage* reader = nullptr;
  Scope scope;
  for (const schedule::Readers::Use& use : readers_.of(tensor)) {
    const Region* covered = of_reader(*use.reader);
    if (covered == nullptr) {
      continue;
    }
    if (std::exchange(reader, use.reader) != use.reader) {
      scope = scope_of(*reader, *covered);
    }
    const size_t outer = scope.size();
    bind(use.read.binders, scope);
    Region read;
    for (const Expr& subscript : use.read.access.args()) {
      const Range range = sizes_.range_of(subscript, scope);
      read.push_back(region ? hull(range, (*region)[read.size()]) : range);
    }
    region = std::move(read);
    scope.resize(outer);
  }
  return cut_to_domain(tensor,
                       region.value_or(Region(pipeline_.domains.at(tensor).size(), everywhere)));
}

Extent Estimates::extent_of(const Binder& binder, const Scope& scope) const {
  if (binder.begin->reads_memory || binder.end->reads_memory) {
    return {guessed_extent, unknown_data};
  }
  if (const auto count = (Polynomial(binder.end) - Polynomial(binder.begin)).as_constant()) {
    return {Range{1, static_cast<double>(*count)}.extent()};
  }
  Scope middle = scope;
  for (auto& [index, range] : middle) {
    range = range.middle();
    range.unknowns |= unknown_data;
  }
  const Range range = range_of(binder.begin, binder.end, middle);
  const bool is_unbounded = range.last - range.first > boundless;
  return {is_unbounded ? guessed_extent : range.extent(), range.unknowns};
}

std::vector<Extent> Estimates::index_extents(const Stage& stage, const Region& region) const {
  const Scope scope = scope_of(stage, region);
  std::vector<Extent> extents;
  for (const Binder& binder : all_indices(stage)) {
    const size_t d = extents.size();
    Extent extent =
        binder.begin ? extent_of(binder, scope) : Extent{region[d].extent(), region[d].unknowns};
    extent.count = d < region.size() ? std::min(extent.count, region[d].extent()) : extent.count;
    extents.push_back(extent);
  }
  return extents;
}

std::map<Symbol, Extent> Estimates::variable_extents(const Stage& stage,
                                                     const Region& region) const {
  std::map<Symbol, Extent> extents;
  const std::vector<Extent> of_indices = index_extents(stage, region);
  for (const Binder& binder : all_indices(stage)) {
    extents.emplace(binder.index, of_indices[extents.size()]);
  }
  for (const schedule::Relation& relation : stage.relations) {
    if (const auto* split = std::get_if<schedule::Split>(&relation)) {
      const Extent parent = extents[split->parent];
      extents[split->outer] = {ceil_divide(parent.count, split->factor), parent.unknowns};
      extents[split->inner] = {std::min(parent.count, split->factor), parent.unknowns};
    } else if (const auto* fuse = std::get_if<schedule::Fuse>(&relation)) {
      const Extent outer = extents[fuse->outer];
      const Extent inner = extents[fuse->inner];
      extents[fuse->fused] = {std::min(outer.count * inner.count, int64_t{1} << 31),
                              outer.unknowns | inner.unknowns};
    } else if (const auto* reverse = std::get_if<schedule::Reverse>(&relation)) {
      extents[reverse->reversed] = extents[reverse->parent];
    } else if (const auto* skew = std::get_if<schedule::Skew>(&relation)) {
      extents[skew->skewed] = extents[skew->parent];
    }
  }
  return extents;
}

std::vector<Extent> Estimates::loop_extents(const Stage& stage, const Region& region) const {
  std::map<Symbol, Extent> of_variables = variable_extents(stage, region);
  std::vector<Extent> extents;
  for (const schedule::Loop& loop : stage.loops) {
    extents.push_back(of_variables[loop.variable]);
  }
  return extents;
}

Region Estimates::inside(const Stage& stage, const Region& whole, size_t level) const {
  std::map<Symbol, Extent> extents = variable_extents(stage, whole);
  std::map<Symbol, int64_t> covered;
  for (size_t position = 0; position < stage.loops.size(); ++position) {
    const Symbol& variable = stage.loops[position].variable;
    covered[variable] = position > level ? extents[variable].count : 1;
  }
  for (const schedule::Relation& relation : std::views::reverse(stage.relations)) {
    if (const auto* split = std::get_if<schedule::Split>(&relation)) {
      covered[split->parent] = (covered[split->outer] - 1) * split->factor + covered[split->inner];
    } else if (const auto* fuse = std::get_if<schedule::Fuse>(&relation)) {
      const int64_t width = extents[fuse->inner].count;
      covered[fuse->inner] = std::min(covered[fuse->fused], width);
      covered[fuse->outer] = ceil_divide(covered[fuse->fused], width);
    } else if (const auto* reverse = std::get_if<schedule::Reverse>(&relation)) {
      covered[reverse->parent] = covered[reverse->reversed];
    } else if (const auto* skew = std::get_if<schedule::Skew>(&relation)) {
      covered[skew->parent] = covered[skew->skewed];
    }
  }
  Region region = whole;
  for (size_t d = 0; d < region.size(); ++d) {
    region[d] = region[d].middle(std::max<int64_t>(covered[stage.indices[d].index], 1));
  }
  return region;
}

const Stage* Estimates::definition(const Symbol& tensor) const {
  const auto found = definitions_.find(tensor);
  return found != definitions_.end() ? found->second : nullptr;
}

double Estimates::bytes(const Symbol& tensor) const {
  return volume(shape(tensor)) * tensor.type().bytes();
}

Level Estimates::home(const Symbol& tensor) const {
  const Role role = pipeline_.program.tensor(tensor).role;
  const bool is_temporary = role == Role::Function || role == Role::Declared;
  const Stage* stage = definition(tensor);
  const bool is_fresh = is_temporary && (stage == nullptr || !stage->prepared);
  return machine_.level_holding(is_fresh ? 2 * bytes(tensor)
                                         : std::max(parameter_bytes_, bytes(tensor)));
}

}  // namespace weft::autosched
