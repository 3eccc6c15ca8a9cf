#include "frontend/range/run_time_checks.h"

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/range/fault.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;

constexpr size_t most_sites = (size_t{1} << (63 - ir::fault_site_shift)) - 1;

/// Numbers the sites that messages have to tell apart.
class SiteTable {
 public:
  explicit SiteTable(std::vector<ir::FaultSite>& sites) : sites_(sites) {}

  size_t number(const Site& site) {
    const auto [place, is_new] = numbers_.emplace(site.condition(), sites_.size());
    if (is_new && sites_.size() >= most_sites) {
      throw ir::Error(site.access->location,
                      "more than " + std::to_string(most_sites) + " subscripts depend on data",
                      "split the kernel");
    }
    if (is_new) {
      sites_.push_back({describe(site), site.extent, site.access->location});
    }
    return place->second;
  }

 private:
  std::vector<ir::FaultSite>& sites_;
  ExprMap<size_t> numbers_;
};

/// The faults of expressions, counting only the sites in a given set.
class FaultFinder {
 public:
  FaultFinder(const Needs& needs, ValueRanges& ranges, SiteTable& table, ExprSet counted)
      : needs_(needs), ranges_(ranges), table_(table), counted_(std::move(counted)) {}

  Fault of(const ir::Expr& expr) {
    if (!expr->reads_memory || counted_.empty()) {
      return {};
    }
    auto found = known_.find(expr);
    if (found == known_.end()) {
      found = known_.emplace(expr, of_operation(expr)).first;
    }
    return found->second;
  }

  Fault over(const std::vector<ir::Binder>& binders, Fault body) {
    std::vector<Fault> bounds;
    bounds.reserve(binders.size());
    for (const ir::Binder& binder : binders) {
      bounds.push_back(either(of(binder.begin), of(binder.end)));
    }
    return frontend::over(binders, bounds, std::move(body), ranges_);
  }

  Fault of(const ir::Update& update) {
    const Fault point = either(of(target_of(update)), of(update.value));
    return over(update.indices,
                update.where ? then(of(update.where), choice(update.where, point, {})) : point);
  }

  /// The hidden function that gives the fault of each element of a temporary, over the indices that
  /// matter. Nothing if there is no fault. `skip` may say when it need not be looked for.
  std::optional<ir::Definition> define(const ir::Definition& temporary, const ir::Expr& skip) {
    Fault fault = of(temporary.value);
    if (!fault) {
      return std::nullopt;
    }
    ir::Definition hidden{.tensor = ir::Symbol(temporary.tensor.name() + "_fault", ir::Scalar::I64),
                          .location = temporary.location};
    std::vector<ir::Expr> subscripts;
    ir::Substitution fresh;
    for (const ir::Symbol& index : temporary.indices) {
      if (ir::uses(fault.code, index)) {
        subscripts.push_back(ir::var(index));
        fresh[index] = ir::var(hidden.indices.emplace_back(index.name(), index.type()));
      }
    }
    const ir::Expr code = skip ? choice(skip, {}, fault).code : fault.code;
    hidden.value = with_fresh_binders(ir::substitute(code, fresh));
    fault.code = ir::access(hidden.tensor, std::move(subscripts), 0, temporary.location);
    elements_[temporary.tensor] = {temporary.indices, std::move(fault)};
    return hidden;
  }

 private:
  struct ElementFault {
    std::vector<ir::Symbol> indices;
    Fault fault;
  };

  Fault of_operation(const ir::Expr& expr) {
    const Op op = expr.op();
    if (op == Op::Reduce) {
      return over(ir::as_reduction(expr).binders, of(expr.args().back()));
    }
    if (op == Op::If || op == Op::And || op == Op::Or) {
      return of_lazy(expr);
    }
    Fault operands;
    for (const ir::Expr& arg : expr.args()) {
      operands = either(operands, of(arg));
    }
    return op == Op::Access ? then(operands, of_element(expr)) : operands;
  }

  Fault of_lazy(const ir::Expr& expr) {
    const Fault condition = of(expr.arg(0));
    const Fault yes = expr.op() == Op::Or ? Fault() : of(expr.arg(1));
    const Fault no = expr.op() == Op::And ? Fault() : of(expr.args().back());
    return then(condition, choice(expr.arg(0), yes, no));
  }

  /// The fault of an access whose subscripts have none.
  Fault of_element(const ir::Expr& access) {
    Fault outside;
    for (const Site& site : needs_.sites(access)) {
      if (counted_.contains(site.condition())) {
        outside = either(outside, site_fault(site, table_.number(site)));
      }
    }
    if (const ir::Expr unfolded = needs_.unfolded(access)) {
      return then(outside, of(unfolded));
    }
    const auto found = elements_.find(access.symbol());
    return found != elements_.end() ? then(outside, at(found->second, access.args())) : outside;
  }

  static Fault at(const ElementFault& element, const std::vector<ir::Expr>& subscripts) {
    constexpr uint32_t largest_followed = 64;  // Nodes. Chains of temporaries would let it grow.
    ir::Substitution values;
    for (size_t i = 0; i < subscripts.size(); ++i) {
      values[element.indices[i]] = subscripts[i];
    }
    Fault fault = element.fault;
    fault.code = ir::substitute(fault.code, values);
    std::erase_if(fault.certain, [&](CertainSite& site) {
      site.subscript = ir::substitute(site.subscript, values);
      uint64_t size = site.subscript->tree_size;
      for (ir::Expr& proviso : site.provisos) {
        proviso = ir::substitute(proviso, values);
        size += proviso->tree_size;
      }
      return size > largest_followed;
    });
    return fault;
  }

  const Needs& needs_;
  ValueRanges& ranges_;
  SiteTable& table_;
  ExprSet counted_;
  ExprMap<Fault> known_;
  std::map<ir::Symbol, ElementFault> elements_;
};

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
                const ExprMap<ir::Expr>& unproven)
      : program_(program),
        needs_(needs),
        usual_case_(usual_case(unproven)),
        usual_(needs, ranges, table_, sites(unproven, false)),
        unusual_(needs, ranges, table_, usual_case_ ? sites(unproven, true) : ExprSet()) {}

  ir::Program run() {
    std::vector<ir::Statement> checked;
    for (ir::Statement statement : std::exchange(program_.statements, {})) {
      const auto* definition = std::get_if<ir::Definition>(&statement.node);
      if (definition != nullptr && needs_.on_demand(definition->tensor) != nullptr) {
        checked.push_back(statement);
        add_hidden(usual_.define(*definition, {}), checked);
        add_hidden(unusual_.define(*definition, usual_case_), checked);
      } else {
        add_check(faults_before(statement), checked);
        checked.push_back(std::move(statement));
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

  void add_hidden(std::optional<ir::Definition> definition, std::vector<ir::Statement>& checked) {
    if (definition) {
      program_.tensors[definition->tensor] = {.symbol = definition->tensor,
                                              .role = ir::Role::Function,
                                              .rank = static_cast<int>(definition->indices.size()),
                                              .is_hidden = true,
                                              .location = definition->location};
      checked.push_back({*std::move(definition)});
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
  SiteTable table_{program_.fault_sites};
  ir::Expr usual_case_;
  FaultFinder usual_;
  FaultFinder unusual_;
};

}  // namespace

ir::Program add_run_time_checks(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                                const ExprMap<ir::Expr>& unproven) {
  return unproven.empty() ? program : CheckInserter(program, needs, ranges, unproven).run();
}

}  // namespace weft::frontend
