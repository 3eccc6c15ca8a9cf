#include "tests/fuzz/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <weft/view.h>

#include <limits>
#include <list>
#include "codegen/llvm/targets.h"
#include "dsl/executable.h"
#include "frontend/check/check.h"
#include "frontend/range/range_checks.h"
#include "ir/format_queries.h"
#include "ir/interpreter/interpret.h"
#include "ir/print.h"
#include "tests/fuzz/annihilation.h"
#include "tests/fuzz/case_data.h"
#include "tests/fuzz/gpu_run.h"
#include "tests/fuzz/random_schedule.h"
#include "tests/fuzz/sleeping_team.h"
#include "tests/fuzz/sparse_program.h"
#include "tools/known_entries.h"

namespace weft::fuzz {
namespace {

namespace interpreter = ir::interpreter;

/// The message, if a run was refused.
using Refusal = std::optional<std::string>;

/// A kernel asked for more scratch memory than the fuzzer gives.
class OutOfScratch : public Failure {
 public:
  explicit OutOfScratch(const std::string& message) : Failure("too much scratch memory", message) {}
};

Refusal run_interpreter(const ir::Program& program, const CaseData& data) {
  try {
    interpreter::interpret(program, data.operands());
  } catch (const ir::Error& error) {
    return error.what();
  }
  data.finish_outputs();
  return std::nullopt;
}

struct Compiled {
  driver::Executable executable;
  ir::Target target;
};

Refusal run_on_host(const driver::Executable& executable, const CaseData& data, int threads) {
  try {
    if (threads == 1) {
      executable.call(data.packed());
    } else {
      executable.run(executable.prepare(data.packed()), data.packed());
    }
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

/// On a GPU, each number of `threads` stands for an order of them.
Refusal run_compiled(const Compiled& kernel, const CaseData& data, const Case& given, int threads) {
  const SleepingTeam team(threads);
  const GuardedScratch scratch(guarding_of(given));
  Refusal refusal = kernel.target.gpu
                        ? run_on_gpu(kernel.executable, kernel.target, data, given, threads)
                        : run_on_host(kernel.executable, data, threads);

  if (refusal && scratch.has_run_out()) {
    throw OutOfScratch(*refusal);
  }
  if (!data.is_intact()) {
    throw Failure("a write beside a parameter", "");
  }
  if (!refusal) {
    data.finish_outputs();
  }
  if (!scratch.is_clean()) {
    throw Failure("scratch memory overrun or not released", "");
  }
  return refusal;
}

std::string element_name(const ir::Symbol& tensor, const interpreter::Shape& shape,
                         int64_t position) {
  interpreter::Shape point(shape.size());
  for (size_t dimension = shape.size(); dimension-- > 0; position /= shape[dimension]) {
    point[dimension] = position % shape[dimension];
  }
  return tensor.name() + interpreter::to_string(point);
}

/// Zeros of either sign are the same value, and so are all NaNs.
bool is_same_value(long double a, long double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

/// Passes over the elements on which one of `allowed` differs from `expected`. Gives the number of
/// elements.
int64_t require_same_values(const ir::Symbol& result, const CaseData& expected,
                            const std::list<CaseData>& allowed, const CaseData& actual) {
  const ir::Type type = result.type();
  const auto count = static_cast<int64_t>(expected.bytes(result).size()) / type.bytes();
  for (int64_t position = 0; position < count; ++position) {
    const interpreter::Value right =
        interpreter::load(type, expected.bytes(result).data(), position);
    const interpreter::Value found = interpreter::load(type, actual.bytes(result).data(), position);
    const long double a = interpreter::to_real(type, right);
    const long double b = interpreter::to_real(type, found);
    const bool is_poison = type.is_bool() && actual.bytes(result)[position] > std::byte{1};
    const auto differs = [&](const CaseData& other) {
      const interpreter::Value value =
          interpreter::load(type, other.bytes(result).data(), position);
      return !is_same_value(a, interpreter::to_real(type, value));
    };
    if (!is_poison && (is_same_value(a, b) || std::ranges::any_of(allowed, differs))) {
      continue;
    }
    // Told apart, or shrinking would slip from a real fault to a program that is merely inexact.
    const bool is_near = type.is_float() && std::fabs(a - b) < std::fabs(a) / 64;
    throw Failure(is_near ? "a slightly wrong value" : "a wrong value",
                  fmt::format("{} is {}, but should be {}",
                              element_name(result, expected.operands().at(result).shape, position),
                              is_poison ? "not written" : interpreter::to_string(type, found),
                              interpreter::to_string(type, right)));
  }
  return count;
}

void compare_case(const ir::Program& program, const Compiled& kernel, const Case& given,
                  Outcome& outcome) {
  const CaseData expected(program, given, Floats::Exact);
  const Refusal expected_refusal = run_interpreter(program, expected);
  std::list<CaseData> allowed;
  const auto is_padded = [](const auto& entry) {
    return entry.second.padding && entry.second.padding->value;
  };
  if (!has_sparse_tensors(program) && std::ranges::any_of(program.tensors, is_padded) &&
      !expected_refusal &&
      run_interpreter(without_padded_products(program),
                      allowed.emplace_back(program, given, Floats::Exact))) {
    return;
  }
  if (has_sparse_tensors(program) && !expected_refusal) {
    for (const auto change : {with_most_annihilation, with_least_annihilation}) {
      if (run_interpreter(change(program), allowed.emplace_back(program, given, Floats::Exact))) {
        return;
      }
    }
    for (size_t n = 0; program.statements.size() > 1 && n < program.statements.size(); ++n) {
      if (run_interpreter(with_annihilation_in(program, n),
                          allowed.emplace_back(program, given, Floats::Exact))) {
        return;
      }
    }
  }
  if (outcome.is_regrouped && !expected_refusal) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    for (const double number : {0.0, infinity, -infinity, std::nan("")}) {
      if (run_interpreter(with_unsettled_reductions(program, number),
                          allowed.emplace_back(program, given, Floats::Exact))) {
        return;
      }
    }
  }
  int64_t elements = 0;
  for (const int threads : {1, 3}) {
    const CaseData actual(program, given, Floats::Exact);
    const Refusal refusal = run_compiled(kernel, actual, given, threads);
    if (refusal && !expected_refusal) {
      throw Failure("only the compiled kernel refuses", *refusal);
    }
    if (expected_refusal && !refusal) {
      throw Failure("only the interpreter refuses", *expected_refusal);
    }
    for (const ir::Symbol& result : expected.results()) {
      elements += refusal ? 0 : require_same_values(result, expected, allowed, actual);
    }
  }
  outcome.computed += elements > 0 ? 1 : 0;
  outcome.refused += expected_refusal ? 1 : 0;
}

void compare_thread_counts(const Compiled& kernel, const Case& given) {
  const CaseData alone(kernel.executable.program(), given, Floats::Rough);
  if (run_compiled(kernel, alone, given, 1)) {
    return;
  }
  for (const int threads : {2, 5}) {
    const CaseData shared(kernel.executable.program(), given, Floats::Rough);
    const Refusal refusal = run_compiled(kernel, shared, given, threads);
    if (!refusal && !alone.has_same_structure(shared)) {
      throw Failure("a structure that depends on the number of threads", "");
    }
    for (const ir::Symbol& result : alone.results()) {
      if (refusal || !std::ranges::equal(alone.bytes(result), shared.bytes(result))) {
        throw Failure("bits that depend on the number of threads",
                      fmt::format("`{}`, with 1 and with {}", result.name(), threads));
      }
    }
  }
}

/// Turns down one request for memory in each run: each of the first few, and then ever fewer.
void require_clean_shortages(const driver::Executable& executable, const Case& given) {
  const int threads = 1 + (2 * static_cast<int>(given.data % 2));
  const SleepingTeam team(threads);
  for (int64_t refused = 0;; refused += 1 + (refused / 4)) {
    const CaseData data(executable.program(), given, Floats::Exact);
    GuardedScratch scratch(guarding_of(given), refused);
    const Refusal refusal = run_on_host(executable, data, threads);
    const bool was_refused = scratch.requests() > refused;
    scratch.refuse_no_more();  // Reading a sparse result takes memory too.
    if (!refusal) {
      data.finish_outputs();
    }
    if (!was_refused) {
      return;
    }
    if (!refusal || !data.is_intact()) {
      throw Failure("a failed allocation goes unreported", fmt::format("number {}", refused));
    }
    if (!scratch.is_clean()) {
      throw Failure("a failed allocation leaves memory behind", fmt::format("number {}", refused));
    }
  }
}

void require_round_trip(const Trial& trial) {
  const std::string printed = to_string(trial);
  std::string reprinted;
  try {
    reprinted = to_string(parse_trial(printed));
  } catch (const ir::Error& error) {
    reprinted = error.what();
  }
  if (reprinted != printed) {
    throw Failure("text that does not read back", reprinted);
  }
}

/// With every size fixed, the compiler sees the first case's `const` matrices, as in `weft run`.
ir::Program with_known_entries(ir::Program program, const Trial& trial) {
  const auto is_fixed = [&](const auto& size) { return trial.fixed.contains(size.first); };
  if (!has_sparse_tensors(program) || !std::ranges::all_of(trial.cases.front().sizes, is_fixed)) {
    return program;
  }
  const CaseData first(program, trial.cases.front(), Floats::Exact);
  for (const ir::Symbol& parameter : program.parameters) {
    if (ir::Tensor& tensor = program.tensors.at(parameter); tensor.is_const && tensor.format) {
      tensor.known_entries = tools::known_entries_of(first.sparse(parameter));
    }
  }
  return program;
}

/// Nothing if the schedule is refused. With no schedule to blame, a refusal is a failure.
std::optional<driver::Compilation> compile_valid(const ir::Program& program, const Trial& trial) {
  try {
    return driver::compile(with_known_entries(program, trial), trial.schedule, options_of(trial));
  } catch (const ir::Error& error) {
    if (directives_in(trial.schedule).empty()) {
      throw Failure("a valid program is refused", error.what());
    }
    if (trial.automatic && is_legal(program, frontend::add_range_checks(program), trial, false)) {
      throw Failure("a legal schedule is refused once it is completed", error.what());
    }
  }
  return std::nullopt;
}

std::string loops_of(const driver::Compilation& compilation) {
  return ir::to_string(compilation.nest.prepare) + ir::to_string(compilation.nest.run);
}

void require_complete_schedule(const ir::Program& program, const Trial& trial,
                               const driver::Compilation& compilation) {
  Trial again = trial;
  again.schedule = compilation.schedule;
  again.automatic = false;
  std::string loops;
  try {
    loops = loops_of(driver::lower_only(program, frontend::add_range_checks(program),
                                        parse_trial(to_string(again)).schedule, options_of(again)));
  } catch (const ir::Error& error) {
    throw Failure("the complete schedule is refused", error.what());
  }
  if (const std::string first = loops_of(compilation); loops != first) {
    const size_t same = std::ranges::mismatch(loops, first).in1 - loops.begin();
    const size_t start = first.rfind('\n', same) + 1;
    const auto line = [&](const std::string& text) {
      return text.substr(start, text.find('\n', start) - start);
    };
    throw Failure("the complete schedule gives other loops", line(first) + "\n" + line(loops));
  }
}

/// The program, unless it has a mistake. One that is always out of range may run no case at all.
std::optional<ir::Program> valid_program(const Trial& trial) {
  std::optional<ir::Program> program;
  try {
    program = program_of(trial);
    frontend::add_range_checks(*program);
    return program;
  } catch (const ir::Error& error) {
    // Where the sizes are open, the access may still be skipped at some of them.
    if (program && trial.fixed.size() == trial.cases.front().sizes.size() && !trial.fixed.empty()) {
      Trial open = trial;
      open.fixed.clear();
      if (valid_program(open) &&
          !run_interpreter(*program, CaseData(*program, trial.cases.front(), Floats::Exact))) {
        throw Failure("fixing the sizes of a valid call makes it an error", error.what());
      }
    }
  }
  return std::nullopt;
}

}  // namespace

ir::Program program_of(const Trial& trial) {
  ir::Program program = frontend::check(trial.kernel);
  std::vector<ir::Symbol> symbols = program.parameters;
  for (const ir::SizeBinding& binding : program.sizes) {
    symbols.push_back(binding.size);
  }
  for (const ir::Symbol& symbol : symbols) {
    if (trial.fixed.contains(symbol.name())) {
      program.fixed[symbol] =
          ir::constant(symbol.type(), trial.cases.at(0).sizes.at(symbol.name()));
    }
  }
  return program;
}

driver::Options options_of(const Trial& trial) {
  return {.target = codegen::target_named(is_simulated(trial) ? "cuda-sim" : trial.target),
          .automatic = trial.automatic,
          .always_parallel = true,
          .verify = true,
          .overrides = trial.choices};
}

bool is_legal(const ir::Program& program, const ir::Program& guarded, const Trial& trial,
              bool automatic) {
  driver::Options options = options_of(trial);
  options.automatic = automatic;
  try {
    driver::lower_only(program, guarded, trial.schedule, options);
  } catch (const ir::Error&) {
    return false;
  }
  return true;
}

Outcome compare(const Trial& trial) {
  require_round_trip(trial);
  const std::optional<ir::Program> program = valid_program(trial);
  const auto compilation = program ? compile_valid(*program, trial) : std::nullopt;
  if (!program || !compilation) {
    return {.is_rejected = true};
  }
  require_complete_schedule(*program, trial, *compilation);

  require_nvrtc_compiles(*compilation, trial);

  const ir::Target target = options_of(trial).target;
  const Compiled kernel{{*compilation, target}, target};
  const std::set<std::string> directives = directives_in(compilation->schedule);
  Outcome outcome{.is_regrouped = directives.contains("flatten") || directives.contains("expand") ||
                                  directives.contains("factor")};
  for (const Case& given : trial.cases) {
    try {
      compare_case(*program, kernel, given, outcome);
      if ((target.gpu || directives.contains("parallel") || directives.contains("bundle")) &&
          !directives.contains("atomic")) {
        compare_thread_counts(kernel, given);
      }
      if (!target.gpu && &given == &trial.cases.back()) {
        require_clean_shortages(kernel.executable, given);
      }
    } catch (const OutOfScratch&) {
      // A pack has a dimension for each loop, which can make it as large as it was told to be.
      if (!directives_in(trial.schedule).contains("pack")) {
        throw;
      }
    }
  }
  return outcome;
}

}  // namespace weft::fuzz
