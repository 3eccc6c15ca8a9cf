#include "frontend/range/run_time_checks.h"

#include <algorithm>

#include <utility>

#include <iterator>
#include <map>
#include <set>
#include <span>
#include "frontend/check/effects.h"
#include "frontend/check/order.h"
#include "frontend/range/fault_finder.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;

bool reads_running_version(const Fault& fault) {
  bool found = false;
  ir::walk(fault.code, [&](const ir::Expr& node) {
    found = found || (node.op() == Op::Access && version(node) == ir::running_version);
    return !found && node->reads_memory;
  });
  return found;
}

/// A balanced conjunction.
ir::Expr all_of(std::vector<ir::Expr> conditions) {
  for (size_t next = 0; next + 1 < conditions.size(); next += 2) {
    conditions.push_back(ir::make(Op::And, {conditions[next], conditions[next + 1]}));
  }
  return conditions.empty() ? ir::Expr() : conditions.back();
}

/// The conditions under which sites need no check, as one.
ir::Expr usual_case(const ExprMap<ir::Expr>& unproven) {
  std::vector<ir::Expr> conditions;
  for (const auto& [site, surely_in_range] : unproven) {
    if (surely_in_range) {
      conditions.push_back(surely_in_range);
    }
  }
  std::ranges::sort(conditions, [](auto& a, auto& b) { return ir::compare(a, b) < 0; });
  conditions.erase(std::unique(conditions.begin(), conditions.end()), conditions.end());
  return all_of(std::move(conditions));
}

/// In the usual case only the sites that sizes cannot vouch for are checked, and otherwise all.
class CheckInserter {
 public:
  CheckInserter(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                const Verdicts& verdicts)
      : program_(program),
        needs_(needs),
        needed_whole_(verdicts.needed_whole),
        usual_case_(usual_case(verdicts.unproven)),
        usual_(needs, ranges, table_, sites(verdicts.unproven, false), {}),
        unusual_(needs, ranges, table_, usual_case_ ? sites(verdicts.unproven, true) : ExprSet(),
                 usual_case_) {}

  ir::Program run() {
    std::vector<ir::Statement> checked;
    std::vector<ir::Statement> statements = std::exchange(program_.statements, {});
    for (auto statement = statements.begin(); statement != statements.end();) {
      const auto* definition = std::get_if<ir::Definition>(&statement->node);
      const Recurrence recurrence =
          definition != nullptr ? needs_.recurrence_of(definition->tensor) : Recurrence();
      if (recurrence.empty()) {
        add_single(std::move(*statement++), checked);
      } else {
        add_recurrence(recurrence, {statement, recurrence.size()}, checked);
        statement += std::ssize(recurrence);
      }
    }
    program_.statements = std::move(checked);
    return std::move(program_);
  }

 private:
  struct Faults {
    Fault usual;
    Fault unusual;
  };

  static ExprSet sites(const ExprMap<ir::Expr>& unproven, bool all) {
    ExprSet sites;
    for (const auto& [site, surely_in_range] : unproven) {
      if (all || !surely_in_range) {
        sites.insert(site);
      }
    }
    return sites;
  }

  void add_single(ir::Statement statement, std::vector<ir::Statement>& checked) {
    const auto* definition = std::get_if<ir::Definition>(&statement.node);
    const Evaluation* temporary =
        definition != nullptr ? needs_.on_demand(definition->tensor) : nullptr;
    if (temporary == nullptr) {
      add_check(faults_before(statement), checked);
    }
    checked.push_back(std::move(statement));
    if (temporary != nullptr) {
      add_hidden({temporary}, checked);
    }
  }

  /// A member that is needed whole gets a check, which goes before the recurrence if it can. The
  /// others get hidden tensors. Those come after it, so that a cycle that the data make is reported
  /// under the user's names.
  void add_recurrence(Recurrence recurrence, std::span<ir::Statement> definitions,
                      std::vector<ir::Statement>& checked) {
    std::vector<const Evaluation*> temporaries;
    std::vector<const Evaluation*> whole;
    std::set<ir::Symbol> late;
    for (const Evaluation& member : recurrence) {
      const bool is_whole = !member.is_on_demand || needed_whole_.contains(member.tensor);
      (is_whole ? whole : temporaries).push_back(&member);
      late.insert(member.tensor);
    }
    std::vector<ir::Statement> before;
    std::vector<ir::Statement> after;
    add_hidden(temporaries, after);
    after = order_statements(program_, after);
    for (const ir::Statement& hidden : after) {
      late.merge(written_by(hidden));
    }
    std::vector<ir::Statement> checks;
    for (const Evaluation* member : whole) {
      add_check({fault_of_whole(usual_, *member), fault_of_whole(unusual_, *member)}, checks);
    }
    std::ranges::partition_copy(checks, std::back_inserter(after), std::back_inserter(before),
                                [&](const ir::Statement& check) { return reads_any(check, late); });
    for (const std::span<ir::Statement> part : {std::span(before), definitions, std::span(after)}) {
      std::ranges::move(part, std::back_inserter(checked));
    }
  }

  bool reads_any(const ir::Statement& statement, const std::set<ir::Symbol>& tensors) const {
    return std::ranges::any_of(
        reads_of(program_, expressions_of(statement).front()),
        [&](const ir::Expr& read) { return tensors.contains(read.symbol()); });
  }

  Fault fault_of_whole(FaultFinder& finder, const Evaluation& definition) const {
    const Fault fault = finder.over(definition.binders, finder.of(definition.values.back()));
    const auto condition = needed_whole_.find(definition.tensor);
    return condition == needed_whole_.end() || ir::as_integer(condition->second) == 1
               ? fault
               : choice(condition->second, fault, {});
  }

  void add_hidden(const std::vector<const Evaluation*>& temporaries,
                  std::vector<ir::Statement>& checked) {
    for (FaultFinder* finder : {&usual_, &unusual_}) {
      for (HiddenTensor& hidden : finder->define(temporaries)) {
        program_.tensors[hidden.tensor.symbol] = hidden.tensor;
        checked.push_back({std::move(hidden.definition)});
      }
    }
  }

  void add_check(const Faults& faults, std::vector<ir::Statement>& checked) const {
    const Fault fault =
        usual_case_ ? choice(usual_case_, faults.usual, faults.unusual) : faults.usual;
    if (fault) {
      checked.push_back({ir::Check{with_fresh_binders(fault.code)}});
    }
  }

  /// What can be found before `statement` starts. The rest goes inside it, if it is a block.
  Faults faults_before(ir::Statement& statement) {
    if (auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
      return faults_before(*block);
    }
    if (const auto* update = std::get_if<ir::Update>(&statement.node)) {
      return needs_.is_needed(update->tensor) ? Faults{usual_.of(*update), unusual_.of(*update)}
                                              : Faults();
    }
    const auto& definition = std::get<ir::Definition>(statement.node);
    if (!needs_.is_needed(definition.tensor)) {
      return {};
    }
    const std::vector<ir::Binder> binders =
        binders_of(definition, program_.tensor(definition.tensor));
    return {usual_.over(binders, usual_.of(definition.value)),
            unusual_.over(binders, unusual_.of(definition.value))};
  }

  Faults faults_before(ir::ForBlock& block) {
    if (!is_needed(block)) {
      return {};
    }
    Faults early;
    for (ir::Statement& statement : std::exchange(block.body, {})) {
      const Faults faults = faults_before(statement);
      if (reads_running_version(faults.usual) || reads_running_version(faults.unusual)) {
        add_check(faults, block.body);
      } else {
        early = {either(early.usual, faults.usual), either(early.unusual, faults.unusual)};
      }
      block.body.push_back(std::move(statement));
    }
    return {usual_.over(block.binders, early.usual), unusual_.over(block.binders, early.unusual)};
  }

  bool is_needed(const ir::ForBlock& block) const {
    return std::ranges::any_of(block.body, [&](const ir::Statement& statement) {
      const auto* update = std::get_if<ir::Update>(&statement.node);
      return update != nullptr ? needs_.is_needed(update->tensor)
                               : is_needed(std::get<ir::ForBlock>(statement.node));
    });
  }

  ir::Program program_;
  const Needs& needs_;
  const std::map<ir::Symbol, ir::Expr>& needed_whole_;
  SiteTable table_{program_.fault_sites};
  ir::Expr usual_case_;
  FaultFinder usual_;
  FaultFinder unusual_;
};

}  // namespace

ir::Program add_run_time_checks(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                                const Verdicts& verdicts) {
  return verdicts.unproven.empty() ? program
                                   : CheckInserter(program, needs, ranges, verdicts).run();
}

}  // namespace weft::frontend
