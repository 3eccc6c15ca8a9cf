#include "autosched/dense/inlining.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "autosched/base/chain_writer.h"
#include "autosched/dense/hoisting.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/reduction_stages.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

// Bounds on one statement, which keep the time to compile it moderate.
constexpr double most_operations = 600;
constexpr int most_depth = 100;
constexpr size_t most_sites = 64;
constexpr int most_reads_in_subscripts = 12;  // Each of nested ones is checked with all inside it.

/// Setting up a stage, in the units of a count of points times the cycles for a register of them.
constexpr double stage_overhead = 300;

/// A read as it will stand in a stage that is not inlined.
struct Site {
  const Stage* reader = nullptr;
  Expr access;
  double evaluations = 0;
  int depth = 0;  // Of the stages that are inlined around it.
};

bool is_too_deep(const Site& site) {
  int reads = 0;
  for (const Expr& subscript : site.access.args()) {
    walk(subscript, [&](const Expr& node) {
      reads += node.op() == Op::Access ? 1 : 0;
      return reads <= most_reads_in_subscripts;
    });
  }
  return site.depth >= most_depth || reads > most_reads_in_subscripts;
}

/// Whether the stage would be inlined as an expression, with no loop.
bool is_expression(const Stage& stage) {
  const std::optional<schedule::OwnReduction>& own = stage.reduction;
  return !contains(stage.value, Op::Reduce) &&
         (!own || schedule::is_short({own->reducer, own->binders, own->body}));
}

/// What a load costs beyond a plain one, where the reader's lanes take every second value or so.
double shuffling_cycles(const Site& site) {
  if (site.access.args().empty() || site.reader->indices.empty()) {
    return 0;
  }
  const auto parts =
      Polynomial(site.access.args().back()).linear_in(site.reader->indices.back().index);
  const auto stride = static_cast<double>(parts ? parts->coefficient.as_constant().value_or(1) : 1);
  return stride > 1 && stride <= most_shuffled_stride ? shuffled_load_cycles * stride - load_cycles
                                                      : 0;
}

/// Decides from the consumers backwards, so each stage knows the distinct reads that would compute
/// it. Those that coincide, as in a diamond of elementwise stages, are computed once.
class Inliner {
 public:
  Inliner(const Model& model, const Written& written, double storing_cycles)
      : model_(model),
        estimates_(model.estimates),
        written_(written),
        storing_cycles_(storing_cycles),
        freedoms_(find_freedoms(model.estimates, written)),
        preparable_(preparable_stages(model.estimates, freedoms_)) {}

  void run(schedule::Schedule& schedule) {
    std::vector<ChainWriter> chains;
    for (const Stage& stage : std::views::reverse(model_.pipeline.stages)) {
      const std::string reason = may_inline(stage) ? reason_to_inline(stage) : "";
      if (reason.empty()) {
        add_own_sites(stage);
        continue;
      }
      chains.emplace_back(stage).add("compute_inline").because(reason);
      pass_on_sites(stage);
    }
    for (const ChainWriter& chain : std::views::reverse(chains)) {
      chain.append_to(schedule);
    }
  }

 private:
  struct Value {
    double cycles = 0;
    double operations = 0;
    double source_bytes = 0;
    double loads = 0;  // Those that the last index moves.
  };

  bool may_inline(const Stage& stage) {
    const Freedom& freedom = freedoms_.at(&stage);
    const std::vector<Site>& sites = sites_[stage.tensor];
    return (freedom.may_move || (freedom.inherited && written_.is_untouched(stage))) &&
           !written_.is_named(stage.name) && is_expression(stage) && !sites.empty() &&
           sites.size() <= most_sites && std::ranges::none_of(sites, is_too_deep);
  }

  /// A load is likely to be shared with the other stages that make it.
  double share_of_load(const Expr& access) const {
    const auto count =
        std::ranges::count_if(estimates_.uses_of(access.symbol()), [](const auto& use) {
          return use.reader->kind == schedule::StageKind::Definition && !use.reader->reduction;
        });
    return count > 1 && estimates_.definition(access.symbol()) != nullptr ? 0.5 : 1;
  }

  double terms_of(const Stage& stage) const {
    double terms = 1;
    for (const Binder& binder : all_indices(stage) | std::views::drop(stage.indices.size())) {
      terms *= static_cast<double>(estimates_.extent_of(binder, {}).count);
    }
    return terms;
  }

  Value value_of(const Stage& stage) const {
    Value value;
    double arithmetic = 0;
    double loads = 0;
    double terms = 1;
    const auto count = [&](const Expr& node) {
      const bool is_in_lanes = stage.indices.empty() || uses(node, stage.indices.back().index);
      arithmetic += terms * model_.machine.cost_of(node).cycles * (is_in_lanes ? 1 : 0.5);
      value.operations += node.args().empty() || node.type().is_index() ? 0 : terms;
      if (node.op() == Op::Access) {
        loads += terms * load_cycles * share_of_load(node) * (is_in_lanes ? 1 : 0.3);
        value.source_bytes += estimates_.bytes(node.symbol());
        value.loads += is_in_lanes ? terms : 0;
      }
      return true;
    };
    walk(stage.value, count);
    if (stage.reduction) {
      terms = terms_of(stage);
      arithmetic += terms * model_.machine.cost_of(Op::Add, stage.reduction->body.type()).cycles;
      walk(stage.reduction->body, count);
    }
    value.cycles = std::max(arithmetic, loads) + 0.3 * std::min(arithmetic, loads);
    return value;
  }

  /// Empty if the stage is to be stored.
  std::string reason_to_inline(const Stage& stage) {
    const Value value = value_of(stage);
    const std::vector<Site>& sites = sites_[stage.tensor];
    std::map<const Stage*, double> grown;
    double shuffling = 0;
    double evaluations = 0;
    for (const Site& site : sites) {
      shuffling += site.evaluations * shuffling_cycles(site) * std::max(value.loads - 1, 0.0);
      evaluations += site.evaluations;
      grown[site.reader] += value.operations;
      if (sizes_[site.reader] + grown[site.reader] > most_operations && value.operations > 1) {
        return "";
      }
    }
    const double points = volume(estimates_.region(stage));
    const double inlined = evaluations * value.cycles + shuffling;
    double stored =
        points * (value.cycles + storing_cycles_) + evaluations * load_cycles + stage_overhead;
    if (preparable_.contains(&stage)) {
      // A copy that is larger than its sources would take longer to read on every call.
      const double growth = estimates_.bytes(stage.tensor) / std::max(value.source_bytes, 1.0);
      stored = evaluations * load_cycles + points * (growth > 1.2 ? 2 * storing_cycles_ : 0);
    }
    // A size that is unknown may make far more of a repeated read than the estimate says.
    const bool is_risky =
        value.cycles > load_cycles &&
        std::ranges::any_of(sites, [&](const Site& site) { return repeats_unknown(site); });
    // Words are made a register of their parts at a time, which is wider than a tile of sums.
    if (stage.value.op() == Op::Word && evaluations > 1.1 * points) {
      return "";
    }
    const bool is_close = inlined < 2 * stored && stored < 2 * inlined && evaluations > points;
    if (!model_.decide(stage, "inline", inlined <= stored && !is_risky, is_close)) {
      return "";
    }
    for (const auto& [reader, operations] : grown) {
      sizes_[reader] += operations;
    }
    if (value.cycles <= load_cycles) {
      return "as cheap to compute as to load";
    }
    return evaluations <= 1.1 * points
               ? "each element is needed once"
               : fmt::format("cheaper to compute {:.0f} times than to store",
                             std::max(evaluations / points, 2.0));
  }

  /// Whether a loop of unknown extent repeats a read.
  bool repeats_unknown(const Site& site) const {
    const std::vector<Binder> indices = all_indices(*site.reader);
    const std::vector<Extent>& extents = extents_.at(site.reader);
    const bool is_in_epilogue = site.evaluations <= volume(estimates_.region(*site.reader));
    for (size_t d = 0; d < (is_in_epilogue ? site.reader->indices.size() : indices.size()); ++d) {
      if (extents[d].unknowns != 0 && extents[d].count < 4 &&
          !uses(site.access, indices[d].index)) {
        return true;
      }
    }
    return false;
  }

  void add_site(Site site) {
    std::vector<Site>& sites = sites_[site.access.symbol()];
    const auto same = std::ranges::find_if(sites, [&](const Site& other) {
      return other.reader == site.reader && other.access == site.access;
    });
    if (same != sites.end()) {
      same->depth = std::max(same->depth, site.depth);
      same->evaluations = std::max(same->evaluations, site.evaluations);
    } else if (sites.size() <= most_sites) {
      sites.push_back(std::move(site));
    }
  }

  void add_own_sites(const Stage& stage) {
    const Region& region = estimates_.region(stage);
    const Scope scope = estimates_.scope_of(stage, region);
    double points = 1;
    for (const Extent& extent : extents_[&stage] = estimates_.index_extents(stage, region)) {
      points *= static_cast<double>(extent.count);
    }
    double blocks = 1;
    for (const Stage* block = stage.block; block != nullptr; block = block->block) {
      blocks *= volume(estimates_.region(*block));
    }
    for (const schedule::Read& read : reads_of(stage)) {
      const bool is_in_epilogue =
          stage.reduction && !uses(stage.reduction->body, read.access.symbol());
      double evaluations = blocks * (is_in_epilogue ? volume(region) : points);
      for (const Binder& binder : read.binders) {
        evaluations *= static_cast<double>(estimates_.extent_of(binder, scope).count);
      }
      add_site({&stage, read.access, evaluations});
    }
  }

  void pass_on_sites(const Stage& stage) {
    const std::vector<schedule::Read> reads = reads_of(stage);
    for (const Site& site : sites_[stage.tensor]) {
      Substitution subscripts;
      for (size_t d = 0; d < stage.indices.size(); ++d) {
        subscripts[stage.indices[d].index] = site.access.arg(d);
      }
      for (const schedule::Read& read : reads) {
        if (estimates_.definition(read.access.symbol()) != nullptr) {
          add_site({site.reader, simplify(substitute(read.access, subscripts)),
                    site.evaluations * terms_of(stage), site.depth + 1});
        }
      }
    }
  }

  const Model& model_;
  const Estimates& estimates_;
  const Written& written_;
  double storing_cycles_;
  Freedoms freedoms_;
  std::set<const Stage*> preparable_;
  std::map<Symbol, std::vector<Site>> sites_;
  std::map<const Stage*, std::vector<Extent>> extents_;  // Of the readers' indices.
  std::map<const Stage*, double> sizes_;                 // The operations inlined into each.
};

}  // namespace

void inline_cheap_stages(const Model& model, const Written& written, double storing_cycles,
                         schedule::Schedule& schedule) {
  Inliner(model, written, storing_cycles).run(schedule);
}

}  // namespace weft::autosched
