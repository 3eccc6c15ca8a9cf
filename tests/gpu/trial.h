// A kernel with made-up inputs, to be scheduled for a GPU and run in the simulator.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codegen/toolchain/toolchain.h"
#include "dsl/compile.h"
#include "runtime/sim/counts.h"
#include "tools/call.h"
#include "tools/result_check.h"

namespace weft::test {

enum class Sizes : uint8_t { Fixed, Any };

/// What the results are compared with. The interpreter would take minutes over large inputs.
enum class Reference : uint8_t { Interpreter, Processor };

struct Data {
  /// As on the command line, with spaces between. Sizes that are left out are small and odd.
  std::string values;
  /// Of a sparse input: the mean number of entries for each value of its first index. The lengths
  /// follow a power law.
  int64_t degree = 4;
};

/// Integer inputs are bytes, except those with these names:
/// - `ids` is below the size `V`;
/// - `offsets` rises to the size `P`;
/// - `left` and `right` make a binary tree whose root is first.
class Trial {
 public:
  /// Any schedule in `source` is ignored, and `chains` take its place.
  Trial(const std::string& source, const Data& data, Reference reference = Reference::Interpreter,
        const std::string& chains = "");

  /// Also checks that no schedule was refused, and that the printed one gives the same code.
  driver::Compilation compile(Sizes sizes,
                              const autosched::Choices::Overrides& overrides = {}) const;

  /// Runs it, and expects the results of the reference.
  sim::Counts simulate(const driver::Compilation& compilation);
  sim::Counts simulate(Sizes sizes) { return simulate(compile(sizes)); }

  /// The message with which a run fails; empty if it does not.
  std::string failure_of(const driver::Compilation& compilation);

  /// Of a dense parameter.
  int64_t bytes_of(const std::string& name) const;
  io::Array& array(const std::string& name);

 private:
  ir::Symbol parameter(const std::string& name) const;
  ir::Program program(Sizes sizes) const;
  void run(const driver::Compilation& compilation, const ir::Target& target);

  schedule::Schedule written_;
  std::optional<tools::Call> call_;
  std::optional<tools::ResultCheck> check_;
  Reference reference_;
  bool has_expected_results_ = false;
};

/// What NVIDIA's compiler makes of each kernel for sm_90.
std::vector<codegen::KernelResources> assemble(const driver::Compilation& compilation);

std::string schedule_text(const driver::Compilation& compilation);

/// Of an example beside WEFT_DATA; empty if that folder is missing.
std::string example_source(const std::string& name);
std::string app_source(const std::string& name);

}  // namespace weft::test

#define SKIP_WITHOUT_NVRTC()                                               \
  if (!weft::codegen::has_nvrtc()) {                                       \
    GTEST_SKIP() << "NVRTC is missing, so nothing was compiled for a GPU"; \
  }
