#include "tests/fuzz/random_trial.h"

#include "codegen/llvm/targets.h"
#include "frontend/range/range_checks.h"
#include "tests/fuzz/compare.h"
#include "tests/fuzz/random_program.h"
#include "tests/fuzz/random_schedule.h"
#include "tests/fuzz/softmax_program.h"
#include "tests/fuzz/sparse_program.h"

namespace weft::fuzz {
namespace {

constexpr int open_cases = 8;
constexpr int fixed_cases = 2;  // They can differ only in their data.

RandomProgram random_dense_program(uint64_t seed, Random& random) {
  return seed % 32 == 7 ? random_softmax_program(random) : random_program(random);
}

void add_cases(const RandomProgram& program, Random& random, Trial& trial) {
  Sizes fixed = random_sizes(program, {}, random);
  const size_t count = fixed.size();
  const int open_chance = random.pick({100, 100, 100, 100, 100, 50, 0, 0});
  std::erase_if(fixed, [&](const auto& /*size*/) { return random.percent(open_chance); });
  for (const auto& [name, value] : fixed) {
    trial.fixed.insert(name);
  }
  for (int left = fixed.size() == count ? fixed_cases : open_cases; left > 0; --left) {
    trial.cases.push_back({random.below(1000000), random_sizes(program, fixed, random)});
  }
}

}  // namespace

Trial random_trial(uint64_t seed, bool all_sparse, const Announce& announce) {
  Random random(seed);
  const RandomProgram written = all_sparse || seed % 4 == 0 ? random_sparse_program(random)
                                                            : random_dense_program(seed, random);
  Trial trial = parse_trial(written.text);
  trial.automatic = random.percent(50);
  const char* target = random.pick({"host", "host", "x86-64-v2", "x86-64-v3"});
  trial.target = codegen::host_can_run(codegen::target_named(target)) ? target : "host";
  add_cases(written, random, trial);

  announce(trial);
  ir::Program program;
  ir::Program guarded;
  try {
    program = program_of(trial);
    guarded = frontend::add_range_checks(program);
  } catch (const ir::Error&) {
    return trial;
  }
  const Accepts accepts = [&](const schedule::Schedule& schedule) {
    trial.schedule = schedule;
    announce(trial);
    // What is legal alone must stay so when it is completed, which `compare` checks.
    return is_legal(program, guarded, trial, false) ||
           (trial.automatic && is_legal(program, guarded, trial, true));
  };
  if (accepts({})) {
    trial.schedule = random_schedule(program, accepts, random);
  }
  announce(trial);
  return trial;
}

}  // namespace weft::fuzz
