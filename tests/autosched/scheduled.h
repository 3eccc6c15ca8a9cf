// Asks for a kernel's automatic schedule, on a target that is the same wherever the tests run.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "frontend/range/range_checks.h"
#include "ir/print.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {

using Values = std::map<std::string, int64_t>;

struct Wish {
  Values fixed;
  std::string chains;
  Values estimates;
  autosched::Choices::Overrides overrides;
  bool automatic = true;
};

inline driver::Compilation lowered(const std::string& kernel, const schedule::Schedule& written,
                                   const Wish& wish) {
  ir::Program program = frontend::check(parsed("kernel", "kernel k" + kernel).kernels.front());
  for (const ir::SizeBinding& binding : program.sizes) {
    if (const auto value = wish.fixed.find(binding.size.name()); value != wish.fixed.end()) {
      program.fixed[binding.size] = ir::constant(ir::Scalar::I64, value->second);
    }
  }
  driver::Options options{.target = codegen::target_named("x86-64-v3")};
  options.automatic = wish.automatic;
  options.estimates = wish.estimates;
  options.overrides = wish.overrides;
  return driver::lower_only(program, frontend::add_range_checks(program), written, options);
}

inline schedule::Schedule read_schedule(const std::string& text) {
  return parsed("schedule", text).schedules.front().schedule;
}

inline driver::Compilation lowered(const std::string& kernel, const Wish& wish = {}) {
  return lowered(kernel, read_schedule("schedule k {\n" + wish.chains + "\n}"), wish);
}

/// The printed schedule, which has been checked to be the first choice and to replay.
inline std::string scheduled(const std::string& kernel, const Wish& wish = {}) {
  const driver::Compilation first = lowered(kernel, wish);
  const std::string text = to_string(first.schedule, "k");
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("refused")));
  const driver::Compilation again =
      lowered(kernel, read_schedule(text), {.fixed = wish.fixed, .automatic = false});
  EXPECT_EQ(to_string(again.nest.run), to_string(first.nest.run));
  return text;
}

}  // namespace weft::test
