#include "tools/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include <weft/view.h>

#include <optional>
#include "autosched/query/demand.h"
#include "autosched/statistics/cardinalities.h"
#include "autosched/statistics/likely_data.h"
#include "codegen/lower/lower.h"
#include "dsl/executable.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/supports.h"
#include "tools/call.h"
#include "tools/random_inputs.h"
#include "tools/source.h"
#include "tools/timing.h"

namespace weft::tools {
namespace {

using namespace ir;

constexpr size_t most_listed_plans = 6;

struct Step {
  const schedule::Stage* stage;
  autosched::Region region;
  autosched::Count entries;
  Expr fill;  // Empty if it has every element.
};

Expr i64(double value) {
  return constant(Scalar::I64, static_cast<int64_t>(value));
}

/// The number of elements of a step that are needed and differ from its fill.
Expr count_of(const Step& step, const Definition& definition, const Expr& mask) {
  Reduction count;
  Substitution renamed;
  std::vector<Expr> subscripts;
  for (size_t d = 0; d < definition.indices.size(); ++d) {
    const Symbol index(definition.indices[d].name(), Scalar::I64);
    count.binders.push_back({index, i64(step.region[d].first), i64(step.region[d].last + 1)});
    renamed[definition.indices[d]] = subscripts.emplace_back(var(index));
  }
  const Expr differs = make(Op::NotEqual, {access(definition.tensor, subscripts), step.fill});
  count.body = make(Op::If, {both(substitute(mask, renamed), differs), i64(1), i64(0)});
  return count.binders.empty() ? count.body : reduce(count);
}

/// `program` with its outputs as temporaries, and with an output for each step that has a fill.
/// `counters` gets those, by the step's tensor.
Program counting(Program program, const std::vector<Step>& steps,
                 std::map<Symbol, Symbol>& counters) {
  autosched::Demand demand(program);
  std::vector<Statement> added;
  for (const Statement& statement : std::views::reverse(program.statements)) {
    const auto* definition = std::get_if<Definition>(&statement.node);
    const Expr mask = definition != nullptr ? demand.of(definition->tensor) : Expr();
    if (!mask) {
      continue;
    }
    demand.add(definition->value, mask);
    const auto step = std::ranges::find(steps, definition->tensor,
                                        [](const Step& one) { return one.stage->tensor; });
    if (step != steps.end() && step->fill) {
      const Symbol counter("entries of " + definition->tensor.name(), Scalar::I64);
      counters[definition->tensor] = counter;
      added.push_back(
          {Definition{counter, {}, count_of(*step, *definition, mask), definition->location}});
    }
  }
  for (auto& [symbol, tensor] : program.tensors) {
    if (tensor.role == Role::Output) {
      tensor.role = Role::Declared;
      std::erase(program.parameters, symbol);
    }
  }
  for (const auto& [tensor, counter] : counters) {
    program.tensors[counter] = {.symbol = counter, .role = Role::Output};
    program.parameters.push_back(counter);
  }
  program.statements.insert(program.statements.end(), added.begin(), added.end());
  return program;
}

std::map<Symbol, int64_t> actual_entries(const Program& written, const Program& compiled,
                                         const std::vector<Step>& steps, driver::Options options,
                                         Arguments arguments) {
  std::map<Symbol, Symbol> counters;
  const Call call(counting(compiled, steps, counters),
                  completed_at_random(written, std::move(arguments)));
  options = {.target = find_target("host"), .statistics = options.statistics};
  const Program program = call.specialized();
  std::map<Symbol, int64_t> entries;
  if (!counters.empty()) {
    driver::Executable(driver::compile_guarded(program, program, {}, options), options.target)
        .call(call.packed());
  }
  for (const auto& [tensor, counter] : counters) {
    std::memcpy(&entries[tensor], call.array(counter).data(), sizeof(int64_t));
  }
  return entries;
}

std::string number(double count) {
  return count < 1e15 ? fmt::format("{:.0f}", count) : fmt::format("{:.2g}", count);
}

}  // namespace

std::string describe_steps(const Program& written, const driver::Compilation& compilation,
                           const driver::Options& options, Arguments arguments) {
  const schedule::Pipeline& pipeline = compilation.variants->back().pipeline;
  if (!has_sparse_tensors(pipeline)) {
    return {};
  }
  autosched::Choices choices;
  const schedule::ElementChecker no_elements;
  const autosched::Request request =
      autosched::with_likely_data({compilation.program, options.target, no_elements,
                                   options.estimates, choices, options.statistics},
                                  compilation.schedule);
  const autosched::Model model(request, pipeline, assumptions_of(request, compilation.schedule));
  const autosched::Cardinalities cardinalities(model);
  std::vector<Step> steps;
  size_t width = std::strlen("stage");
  for (const schedule::Stage& stage : pipeline.stages) {
    if (stage.kind == schedule::StageKind::Definition && !stage.name.empty()) {
      const autosched::SparseTensor* sparse = cardinalities.find(stage.tensor);
      steps.push_back({&stage, model.estimates.region(stage),
                       cardinalities.of(stage.tensor).entries,
                       sparse != nullptr ? sparse->fill : Expr()});
      width = std::max(width, stage.name.size());
    }
  }

  std::optional<std::map<Symbol, int64_t>> actual;
  std::string note;
  try {
    actual = actual_entries(written, compilation.program, steps, options, std::move(arguments));
  } catch (const std::runtime_error& obstacle) {
    const std::string_view cause = obstacle.what();
    note = fmt::format("The entries are not counted: {}\n", cause.substr(0, cause.find('\n')));
  }
  const auto row = [&](const std::string& stage, const std::string& estimated,
                       const std::string& most, const std::string& counted) {
    return fmt::format("{:<{}}  {:>15}  {:>15}  {:>15}\n", stage, width, estimated, most, counted);
  };
  std::string text = "\n# Entries\n" + row("stage", "estimated", "at most", "actual");
  for (const auto& [stage, region, entries, fill] : steps) {
    const bool is_counted = actual && actual->contains(stage->tensor);
    text += row(stage->name, number(entries.likely), number(entries.most),
                is_counted        ? std::to_string(actual->at(stage->tensor))
                : actual && !fill ? number(autosched::volume(region))
                                  : "-");
  }
  return text + note;
}

std::string describe_plans(const driver::Compilation& compilation) {
  std::string text;
  for (const auto& [subject, plans] : compilation.rankings) {
    text += fmt::format("\n# Plans for {}\n", subject);
    size_t left_out = 0;
    for (size_t rank = 0; rank < plans.size(); ++rank) {
      const autosched::PlanRanking::Plan& plan = plans[rank];
      if (rank >= most_listed_plans && !plan.is_chosen && !plan.is_as_written) {
        ++left_out;
        continue;
      }
      text += fmt::format("{:<6} {:>10}  {}{}{}\n", plan.is_chosen ? "chosen" : "lost",
                          with_unit(plan.seconds), plan.formula,
                          plan.is_as_written ? "  (as written)" : "",
                          plan.may_cancel ? "  (may cancel)" : "");
    }
    text += left_out > 0 ? fmt::format("and {} more\n", left_out) : "";
  }
  return text;
}

}  // namespace weft::tools
