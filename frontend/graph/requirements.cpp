#include "frontend/graph/requirements.h"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <unordered_set>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// Each proof may look at every fact, so later conditions are only compared with each other.
constexpr size_t max_facts = 64;

/// What has been checked so far by one entry point.
class Checked {
 public:
  explicit Checked(const Program& program) : program_(program), form_(program) {
    for (const SizeBinding& binding : program.sizes) {
      facts_.assume_non_negative(Polynomial(index_var(binding.size)));
    }
  }

  /// Adds `condition`, and gives the part of it that was not known.
  Expr add(const Expr& condition) {
    if (condition.op() == Op::And) {
      const Expr first = add(condition.arg(0));
      return both(first, add(condition.arg(1)));
    }
    try {
      const Expr fact = simplify(form_.value(substitute(condition, program_.fixed)), facts_);
      if (as_integer(fact) == 1 || !known_.insert(fact).second) {
        return boolean(true);
      }
      if (known_.size() <= max_facts) {
        facts_.assume(fact);
      }
    } catch (const std::overflow_error&) {
      return condition;
    }
    return condition;
  }

 private:
  const Program& program_;

  schedule::IndexForm form_;
  Facts facts_;
  std::unordered_set<Expr, ExprHash> known_;
};

}  // namespace

Program with_simple_requirements(Program program) {
  std::set<Symbol> early;
  for (const SizeBinding& binding : program.sizes) {
    if (binding.is_const) {
      early.insert(binding.size);
    }
  }
  for (const Symbol& parameter : program.parameters) {
    if (program.tensor(parameter).is_const) {
      early.insert(parameter);
    }
  }
  const auto is_early = [&](const Expr& condition) {
    return std::ranges::includes(early, free_variables(condition));
  };
  Checked by_prepare(program);
  Checked by_run(program);
  for (Requirement& requirement : program.requirements) {
    const Expr for_run = by_run.add(requirement.condition);

    if (is_early(requirement.condition)) {
      requirement.condition = by_prepare.add(requirement.condition);
    } else if (as_integer(for_run) == 1 || !is_early(for_run)) {
      // A part that the prepare step could check would fail sooner than the whole did.
      requirement.condition = for_run;
    }
  }
  std::erase_if(program.requirements,
                [](const Requirement& one) { return as_integer(one.condition) == 1; });
  return program;
}

}  // namespace weft::frontend
