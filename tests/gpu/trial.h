// A kernel with made-up inputs, to be scheduled for a GPU and run in the simulator.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dsl/executable.h"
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

  /// Also checks that no schedule was refused.
  driver::Compilation compile(Sizes sizes,
                              const autosched::Choices::Overrides& overrides = {}) const;

  /// Expects the printed schedule to give the same code, with nothing left to the scheduler.
  void replay(const driver::Compilation& compilation, Sizes sizes) const;

  /// Runs it, and expects the results of the reference.
  sim::Counts simulate(const driver::Compilation& compilation);
  sim::Counts simulate(Sizes sizes) { return simulate(compile(sizes)); }

  /// The message with which a run fails; empty if it does not.
  std::string failure_of(const driver::Compilation& compilation);

  /// For the next runs of the same code.
  void use(const Data& data, Reference reference);

  /// Of a dense parameter.
  int64_t bytes_of(const std::string& name) const;
  io::Array& array(const std::string& name);

 private:
  ir::Symbol parameter(const std::string& name) const;
  ir::Program program(Sizes sizes) const;
  const driver::Executable& loaded(const driver::Compilation& compilation);
  void run(const driver::Executable& executable, const ir::Target& target);

  ir::Program program_;
  schedule::Schedule written_;
  std::map<std::string, driver::Executable> loaded_;  // By their CUDA text.
  std::optional<tools::Call> call_;
  std::optional<tools::ResultCheck> check_;
  Reference reference_ = Reference::Interpreter;
  bool has_expected_results_ = false;
};

/// Compiles for sm_90, and expects no spills and no arrays outside registers. Without NVRTC it
/// marks the test as skipped, though what else the test checks still counts.
void expect_no_local_memory(const driver::Compilation& compilation);
/// The same, but a thread may index an array of its own.
void expect_no_spills(const driver::Compilation& compilation);
/// The same, but spills are allowed.
void expect_cubin(const driver::Compilation& compilation);

std::string schedule_text(const driver::Compilation& compilation);

/// Of an example beside WEFT_DATA; empty if that folder is missing.
std::string example_source(const std::string& name);
std::string app_source(const std::string& name);

}  // namespace weft::test
