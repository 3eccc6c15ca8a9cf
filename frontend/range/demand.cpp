#include "frontend/range/demand.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "frontend/range/dependences.h"
#include "frontend/range/set_expressions.h"
#include "frontend/range/verdicts.h"

namespace weft::frontend {
namespace {

/// What is taken to be needed of a `let` tensor in a recurrence.
enum class Precision : uint8_t {
  WholeShape,  // Cheap, and enough to prove the usual kernels safe.
  Closure,     // What its readers need, and what those elements need in turn.
};

class DemandTracer {
 public:
  DemandTracer(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
               const ExprSet& open, Precision precision)
      : needs_(needs),
        open_(open),
        precision_(precision),
        model_(solver_, ranges),
        judge_(program, model_) {}

  Verdicts run() {
    const std::vector<Evaluation>& evaluations = needs_.evaluations();
    for (const Evaluation& evaluation : evaluations) {
      if (const Recurrence recurrence = needs_.recurrence_ending_at(evaluation);
          !recurrence.empty()) {
        mark(recurrence);
      } else if (mark(evaluation) && evaluation.is_on_demand && !evaluation.is_recurrent) {
        demands_.emplace(evaluation.tensor, std::nullopt);
      }
    }
    std::for_each(evaluations.rbegin(), evaluations.rend(), [&](const Evaluation& evaluation) {
      settle(needs_.recurrence_ending_at(evaluation));
      trace(evaluation);
    });
    Verdicts verdicts = judge_.finish();
    verdicts.needed_whole = std::move(needed_whole_);
    return verdicts;
  }

  bool took_whole_shapes() const { return took_whole_shapes_; }
  /// The conditions of the open sites that `run` could not prove.
  const ExprSet& doubtful() const { return doubtful_; }

 private:
  bool is_open(const Site& site) const { return open_.contains(site.condition()); }

  bool mark(const Evaluation& evaluation) {
    return reach_.mark(evaluation, [&](const ir::Expr& access) {
      return demands_.contains(access.symbol()) ||
             std::ranges::any_of(needs_.sites(access), [&](auto& site) { return is_open(site); });
    });
  }

  /// If one member leads to an open site, they all do.
  void mark(Recurrence recurrence) {
    if (std::ranges::none_of(recurrence, [&](const Evaluation& member) { return mark(member); })) {
      return;
    }
    for (const Evaluation& member : recurrence) {
      if (member.is_on_demand) {
        demands_.emplace(member.tensor, std::nullopt);
      }
    }
    for (const Evaluation& member : recurrence) {
      mark(member);
    }
  }

  /// Fixes the demand for the `let` tensors of a recurrence whose readers have been traced. Its
  /// functions then follow as they would anywhere.
  void settle(Recurrence recurrence) {
    const auto is_unsettled = [&](const Evaluation& member) {
      return demands_.contains(member.tensor) && needs_.function(member.tensor) == nullptr;
    };
    if (std::ranges::none_of(recurrence, is_unsettled)) {
      return;
    }
    solver_.start_query();
    took_whole_shapes_ = precision_ == Precision::WholeShape;
    const std::vector<Domain> needed =
        took_whole_shapes_ ? std::vector(recurrence.size(), Domain{solver_.everything(), false})
                           : follow_cycles(recurrence);
    for (size_t i = 0; i < recurrence.size(); ++i) {
      if (is_unsettled(recurrence[i])) {
        demands_.erase(recurrence[i].tensor);
        settled_[recurrence[i].tensor] = needed[i];
      }
    }
  }

  std::vector<Domain> follow_cycles(Recurrence recurrence) {
    std::vector<std::optional<Domain>> demands;
    for (const Evaluation& member : recurrence) {
      demands.push_back(demand_for(member));
    }
    Dependences dependences(recurrence, needs_, solver_, model_);
    std::vector<Domain> needed = dependences.close(demands);
    for (size_t i = 0; i < recurrence.size(); ++i) {
      if (needs_.function(recurrence[i].tensor) == nullptr && needed[i].is_exact) {
        solver_.start_query();
        note_if_whole(recurrence[i].tensor, needed[i].points, dependences.shape(i));
      }
    }
    return needed;
  }

  void note_if_whole(const ir::Symbol& tensor, const Set& needed, const Set& shape) {
    const Set sizes = reach_.projected(needed & shape, {});
    if (((shape & sizes) - needed).is_surely_empty()) {
      if (const ir::Expr condition = to_expr(sizes, reach_.projected(shape, {}), model_)) {
        needed_whole_[tensor] = condition;
      }
    }
  }

  std::optional<Domain> demand_for(const Evaluation& evaluation) {
    if (!evaluation.is_on_demand) {
      solver_.start_query();
      return Domain{solver_.everything()};
    }
    if (const auto found = settled_.find(evaluation.tensor); found != settled_.end()) {
      return found->second;
    }
    const auto found = demands_.find(evaluation.tensor);
    return found != demands_.end() ? found->second : std::nullopt;
  }

  void trace(const Evaluation& evaluation) {
    if (const std::optional<Domain> demand = demand_for(evaluation)) {
      reach_.trace(evaluation, *demand, [&](auto& access, auto& domain) { visit(access, domain); });
    }
  }

  void visit(const ir::Expr& access, const Domain& domain) {
    for (const Site& site : needs_.sites(access)) {
      solver_.start_query();
      if (is_open(site) && !judge_.judge(site, domain)) {
        doubtful_.insert(site.condition());
      }
    }
    if (const auto demand = demands_.find(access.symbol()); demand != demands_.end()) {
      solver_.start_query();
      const Domain read = elements_read(access, domain);
      demand->second = demand->second ? reach_.joined(*demand->second, read) : read;
    }
  }

  /// Over the indices of the definition that `access` reads.
  Domain elements_read(const ir::Expr& access, const Domain& domain) {
    const std::vector<Variable> indices = reach_.indices_of(*needs_.on_demand(access.symbol()));
    const Set points = reach_.subscripted(domain.points, access.args(), indices);
    return reach_.tamed({reach_.projected(points, indices),
                         domain.is_exact && !model_.has(points, Meaning::Opaque)});
  }

  const Needs& needs_;
  const ExprSet& open_;
  Precision precision_;
  Solver solver_;
  AffineModel model_;
  Judge judge_;
  Reach reach_{needs_, solver_, model_};
  /// For each tensor that is evaluated on demand and leads to an open site, what its readers so far
  /// need of it.
  std::map<ir::Symbol, std::optional<Domain>> demands_;
  std::map<ir::Symbol, Domain> settled_;
  std::map<ir::Symbol, ir::Expr> needed_whole_;
  ExprSet doubtful_;
  bool took_whole_shapes_ = false;
};

}  // namespace

Verdicts judge_by_demand(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                         const ExprSet& open) {
  if (open.empty()) {
    return {};
  }
  DemandTracer rough(program, needs, ranges, open, Precision::WholeShape);
  Verdicts verdicts = rough.run();
  if (verdicts.unproven.empty() || !rough.took_whole_shapes()) {
    return verdicts;
  }
  return DemandTracer(program, needs, ranges, rough.doubtful(), Precision::Closure).run();
}

}  // namespace weft::frontend
