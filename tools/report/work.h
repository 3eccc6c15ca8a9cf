// Counts what a kernel's loops compute and touch, for given sizes, without running them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/lower/lowered_kernel.h"
#include "ir/target.h"
#include "tools/stage_graph.h"

namespace weft::tools {

/// What one group does with one buffer in one call. All are in bytes.
struct BufferUse {
  std::string name;
  double size = 0;  // Of one allocation, or 0 if that depends on data.
  double loaded = 0;
  double stored = 0;
  /// The least that passes between the group and the memory outside it: each element once in each
  /// direction, or nothing for a buffer of its own that fits the second-level cache.
  double traffic = 0;
};

struct GroupWork {
  ir::Block loops;  // The statements that run for these sizes.
  double operations = 0;
  std::vector<BufferUse> buffers;

  double traffic() const;
};

struct Work {
  std::vector<GroupWork> groups;  // One for each of the graph's.
  bool has_guesses = false;       // Some loop's length depends on data.
};

/// A math function is about this many operations, as it is a polynomial.
constexpr int operations_per_math_function = 12;

/// `nest` is scalar code, and `values` has every size and scalar. A loop whose length depends on
/// data is taken to run `guessed_length` times.
Work count_work(const codegen::LoweredKernel& nest, const StageGraph& graph,
                const ir::interpreter::Bindings& values, const ir::Target& target,
                double guessed_length);

}  // namespace weft::tools
