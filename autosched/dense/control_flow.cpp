#include "autosched/dense/control_flow.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "autosched/base/chain_writer.h"
#include "autosched/base/merge_chain.h"
#include "autosched/base/written_part.h"
#include "autosched/dense/persistence.h"
#include "autosched/model/model.h"
#include "autosched/nest/inner_schedule.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/needs.h"
#include "schedule/plan.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Pipeline;
using schedule::Schedule;
using schedule::Stage;

/// Fewer terms cost about as much as finding out that they can be skipped.
constexpr double least_skipped_terms = 1024;
/// One thread makes them all.
constexpr double most_tests_on_gpu = 4096;
/// Most waves of a tree are narrow, so threads are better spent within a node.
constexpr int64_t likely_wave = 12;

bool is_choice_by_data(const Expr& node) {
  return (node.op() == Op::If || node.op() == Op::And || node.op() == Op::Or) &&
         node.arg(0)->reads_memory;
}

/// A quick look, which spares most kernels the rest.
bool has_control_flow(const Program& program) {
  bool found = false;
  for (const Stage& stage : schedule::build_stages(program).stages) {
    for_each_expr(stage, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        const bool is_gather =
            node.op() == Op::Access && std::ranges::any_of(node.args(), [](const Expr& subscript) {
              return subscript->reads_memory;
            });
        found = found || (!stage.name.empty() && (is_choice_by_data(node) || is_gather));
        return !found;
      });
    });
  }
  return found;
}

bool is_in_waves(const Stage& stage) {
  return stage.member && !stage.member->node_dimensions.empty();
}

/// The rows that a wave gathers get packed, so the cost model is to see them side by side.
void read_as_if_packed(Stage& stage) {
  if (!is_in_waves(stage) || !stage.reduction) {
    return;
  }
  const Expr node = index_var(stage.indices[stage.member->node_dimensions.back()].index);
  stage.reduction->body = rewrite(stage.reduction->body, [&](const Expr& part) {
    std::vector<Expr> args = part.args();
    std::ranges::replace_if(
        args,
        [&](const Expr& subscript) { return part.op() == Op::Access && subscript->reads_memory; },
        node);
    return with_args(part, std::move(args));
  });
}

/// The reductions of a definition that a condition on data may skip, by their numbers.
std::vector<size_t> conditional_reductions(const Stage& stage) {
  const std::vector<Expr> all = reductions_of(stage);
  std::vector<size_t> numbers;
  walk(stage.value, [&](const Expr& node) {
    for (size_t side = 1; is_choice_by_data(node) && side < node.args().size(); ++side) {
      walk(node.arg(side), [&](const Expr& inner) {
        const auto number =
            static_cast<size_t>(std::ranges::find(all, inner.get(), &Expr::get) - all.begin());
        if (number < all.size() && std::ranges::count(numbers, number) == 0) {
          numbers.push_back(number);
        }
        return number == all.size();
      });
    }
    return node.op() != Op::Reduce;
  });
  return numbers;
}

class ControlFlow {
 public:
  explicit ControlFlow(const Attempt& attempt)
      : attempt_(attempt), request_(attempt.request), written_(attempt.written, attempt.caution) {}

  /// The written schedule, with what has to be settled before the rest.
  Schedule prepare() const {
    Schedule schedule{attempt_.written.chains};
    const Pipeline plain = plan_at_root(request_.program, schedule, request_.check_element);
    detach_reductions(plain, schedule);
    Pipeline pipeline = plan_at_root(request_.program, schedule, request_.check_element);
    schedule::Needs needs(pipeline);
    std::map<const Stage*, Expr> needed;
    for (const Stage& stage : pipeline.stages) {
      needed[&stage] = needs.of(stage);
    }
    std::ranges::for_each(pipeline.stages, read_as_if_packed);
    const Model model(request_, pipeline, attempt_.assumptions, attempt_.variant);
    std::set<Symbol> gates;
    Schedule result{attempt_.written.chains};
    for (const Stage& stage : pipeline.stages) {
      if (is_worth_skipping(model, stage, needed.at(&stage))) {
        gates.merge(schedule::tensors_read({.value = needed.at(&stage)}));
      }
    }
    for (const Stage& stage : pipeline.stages) {
      if (!is_free(stage)) {
        continue;
      }
      ChainWriter chain(stage);
      const bool is_new = !is_planned(plain, stage.name);
      if (is_in_waves(stage)) {
        write_wave(model, stage, chain.add("compute_root"));
      } else if (is_worth_skipping(model, stage, needed.at(&stage)) &&
                 (is_new || stage.recurrence == 0)) {
        (stage.recurrence == 0 ? chain.add("compute_root") : chain)
            .add("auto")
            .because("a condition may spare it, so it stays apart");
      } else if (gates.contains(stage.tensor) && stage.recurrence == 0 && stage.block == nullptr) {
        chain.add("compute_root").add("auto").because("it decides what other stages skip");
      }
      chain.append_to(result);
    }
    result.specializations = attempt_.written.specializations;
    return result;
  }

  void add_skips(Schedule& schedule) const {
    const Pipeline pipeline = schedule::sketch(request_.program, schedule, request_.check_element);
    const Pipeline at_root = plan_at_root(request_.program, schedule, request_.check_element);
    const Model model(request_, at_root, attempt_.assumptions, attempt_.variant);
    schedule::Needs needs(pipeline);
    Schedule edited = schedule;
    for (const Stage& stage : pipeline.stages) {
      const auto same = std::ranges::find(at_root.stages, stage.name, &Stage::name);
      if (!is_free(stage) || same == at_root.stages.end() || !can_skip(pipeline, stage)) {
        continue;
      }
      ChainWriter chain(stage);
      std::vector<size_t> listed =
          stage.member ? stage.member->node_dimensions : std::vector<size_t>();
      const Expr needed = needs.of(stage);
      if (is_worth_skipping(model, *same, needed, &stage) &&
          model.decide(*same, "skip", true, true)) {
        write_skip(model.estimates.region(*same), pipeline, stage, needed, listed, chain);
      }
      if (!request_.target.gpu) {
        pack_gathered_operands(pipeline, stage, listed, chain);
      }
      merge_chain(chain, edited);
    }
    if (is_valid(request_.program, edited, request_.check_element)) {
      schedule = std::move(edited);
    }
  }

 private:
  static bool is_planned(const Pipeline& pipeline, const std::string& name) {
    return std::ranges::count(pipeline.stages, name, &Stage::name) > 0;
  }

  bool is_free(const Stage& stage) const {
    return !stage.name.empty() && stage.kind == schedule::StageKind::Definition && !stage.skip &&
           !written_.is_named(stage.name) && !attempt_.caution.covers(stage.name);
  }

  static bool can_skip(const Pipeline& pipeline, const Stage& stage) {
    return !stage.prepared && !stage.compute_with &&
           !pipeline.program.tensor(stage.tensor).format &&
           std::ranges::none_of(pipeline.stages, [&](const Stage& other) {
             return (other.member && other.compute_site.stage == &stage) ||
                    (other.compute_with && other.compute_with->site.stage == &stage);
           });
  }

  /// Only a stage of its own can be skipped, or given a register tile.
  void detach_reductions(const Pipeline& planned, Schedule& schedule) const {
    for (const Stage& stage : schedule::build_stages(request_.program).stages) {
      const auto live = std::ranges::find(planned.stages, stage.name, &Stage::name);
      if (!is_free(stage) || live == planned.stages.end() || live->is_gathered) {
        continue;
      }
      std::vector<size_t> numbers = conditional_reductions(stage);
      const std::vector<Expr> all = reductions_of(stage);
      for (size_t number = 0; is_in_waves(*live) && all.size() > 1 && number < all.size();
           ++number) {
        numbers.push_back(number);
      }
      for (const size_t number : numbers) {
        const Stage part{.name = fmt::format("{}.reduction({})", stage.name, number),
                         .location = all[number]->location};
        const bool is_box = std::none_of(all[number].args().begin(), all[number].args().end() - 1,
                                         [](const Expr& bound) { return bound->reads_memory; });
        const bool is_outermost =
            std::ranges::all_of(free_variables(all[number]), [&](const Symbol& variable) {
              return std::ranges::none_of(all, [&](const Expr& other) {
                return std::ranges::count(as_reduction(other).binders, variable, &Binder::index) >
                       0;
              });
            });
        if (is_box && is_outermost && !written_.is_named(part.name)) {
          ChainWriter(part).add("compute_root").append_to(schedule);
        }
      }
    }
  }

  /// `needed` is over the indices of `owner`, which is the same stage in another pipeline.
  bool is_worth_skipping(const Model& model, const Stage& stage, const Expr& needed,
                         const Stage* owner = nullptr) const {
    if (!stage.reduction || !needed->reads_memory || contains(stage.where, Op::Stored)) {
      return false;
    }
    const std::vector<Binder> indices = all_indices(owner != nullptr ? *owner : stage);
    const std::vector<Extent> extents =
        model.estimates.index_extents(stage, model.estimates.region(stage));
    // A mask of single elements, as attention has, seldom rules out a whole row.
    const auto decides = [&](const Binder& binder) { return uses(needed, binder.index); };
    if (stage.indices.size() > 1 &&
        std::all_of(indices.begin(), indices.begin() + std::ssize(stage.indices), decides)) {
      return false;
    }
    double tests = 1;
    double terms = 1;  // That one test decides.
    for (size_t i = 0; i < std::min(indices.size(), extents.size()); ++i) {
      (uses(needed, indices[i].index) ? tests : terms) *= static_cast<double>(extents[i].count);
    }
    return terms >= least_skipped_terms &&
           (!request_.target.gpu || stage.recurrence != 0 || tests <= most_tests_on_gpu);
  }

  static void write_skip(const Region& region, const Pipeline& pipeline, const Stage& stage,
                         const Expr& needed, std::vector<size_t>& listed, ChainWriter& chain) {
    const bool is_host = std::ranges::any_of(
        pipeline.stages, [&](const Stage& other) { return other.compute_site.stage == &stage; });
    for (size_t d = 0; d < stage.indices.size() && (!is_host || is_in_waves(stage)); ++d) {
      const bool is_led = stage.member && d < stage.member->links.size() && stage.member->links[d];
      const bool is_single = region[d].unknowns == 0 && region[d].extent() == 1;
      if (uses(needed, stage.indices[d].index) && !is_led && !is_single) {
        const std::string& index = stage.indices[d].index.name();
        chain.add("skip", {index})
            .because(
                fmt::format("only the values of `{}` that a condition uses are computed", index));
        listed.push_back(d);
        return;
      }
    }
    chain.add("skip").because("it runs only if a condition uses it");
  }

  /// The inner loop of a product should not look its rows up again and again.
  static void pack_gathered_operands(const Pipeline& pipeline, const Stage& stage,
                                     const std::vector<size_t>& listed, ChainWriter& chain) {
    if (!stage.reduction || contains(stage.reduction->body, Op::Reduce) ||
        std::ranges::any_of(stage.reduction->binders, [](const Binder& b) {
          return b.begin->reads_memory || b.end->reads_memory;
        })) {
      return;
    }
    std::set<Symbol> packed;
    for (const schedule::Pack& pack : stage.packs) {
      packed.insert(pack.tensor);
    }
    for (const Expr& read : schedule::certain_accesses(stage.reduction->body)) {
      const auto moves = [&](const Binder& binder) { return uses(read, binder.index); };
      const Tensor& tensor = pipeline.program.tensor(read.symbol());
      const Stage* producer = find_definition(pipeline, read.symbol());
      if (std::ranges::any_of(listed, [&](size_t d) { return moves(stage.indices[d]); }) &&
          std::ranges::any_of(stage.reduction->binders, moves) &&
          !std::ranges::all_of(stage.indices, moves) && !tensor.format && !tensor.is_hidden &&
          tensor.symbol.name().find('.') == std::string::npos &&
          (producer == nullptr || producer->compute_site.stage != &stage) &&
          packed.insert(read.symbol()).second) {
        chain.add("pack", {read.symbol().name()});
      }
    }
  }

  void write_wave(const Model& model, const Stage& stage, ChainWriter& chain) const {
    if (request_.target.gpu) {
      for (const Binder& binder : stage.indices) {
        chain.add("parallel", {binder.index.name()});
      }
      chain.because("a thread for each element of a wave of nodes");
      return;
    }
    std::vector<int64_t> extents;
    for (const Extent& extent :
         model.estimates.loop_extents(stage, model.estimates.region(stage))) {
      extents.push_back(extent.count);
    }
    const std::vector<size_t>& nodes = stage.member->node_dimensions;
    double count = 1;
    for (const size_t d : nodes) {
      count *= static_cast<double>(std::exchange(extents[d], 1));
    }
    extents[nodes.back()] = static_cast<int64_t>(
        std::clamp<double>(count / 10, std::min<double>(count, likely_wave), 16 * likely_wave));
    write_inner_schedule(model, stage, extents, true, chain, {});
  }

  const Attempt& attempt_;
  const Request& request_;
  Written written_;
};

}  // namespace

Schedule complete_with_control_flow(const Completer& completer, const Attempt& attempt,
                                    std::vector<Variant>* variants) {
  if (attempt.caution.is_for_all) {
    return completer(attempt, variants);
  }
  Schedule result;
  if (has_control_flow(attempt.request.program)) {
    const ControlFlow flow(attempt);
    result = completer(
        {attempt.request, flow.prepare(), attempt.caution, attempt.assumptions, attempt.variant},
        variants);
    flow.add_skips(result);
  } else {
    result = completer(attempt, variants);
  }
  if (attempt.request.target.gpu) {
    add_persistence(attempt, result);
  }
  return result;
}

}  // namespace weft::autosched
