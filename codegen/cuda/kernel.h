// One CUDA kernel, as it goes from loops to text.
//
// Every thread runs the whole body. A loop over threads or lanes gives each of them one iteration.
// The threads that are in the same iteration of all such loops around a statement are its *team*,
// and run it in step: a whole block outside those loops, and a single thread inside them all.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ir/loop.h"

namespace weft::codegen::cuda {

/// A buffer that the kernel declares and that no thread has to itself.
struct TeamBuffer {
  int team = 1;               // The threads that share one copy.
  int64_t shared_offset = 0;  // With `shared_bytes`, where all copies lie in shared memory.
  int64_t shared_bytes = 0;   // 0 if they are in global memory.
};

/// Global memory that the host provides for each block.
struct Scratch {
  ir::Symbol buffer;
  std::vector<ir::Expr> extents;  // Of one block's part.
};

struct Kernel {
  std::string name;
  ir::Location location;  // For refusals that have no better place.
  ir::Block body;
  std::vector<ir::Expr> grid;  // The blocks along each block loop, outermost first; any will do.
  int threads = 1;
  int64_t shared_bytes = 0;
  std::map<ir::Symbol, TeamBuffer> buffers;
  std::vector<Scratch> scratch;
  std::vector<ir::Argument> arguments;

  // Of a persistent kernel.
  ir::Symbol barrier;                     // The state of its grid barriers.
  std::vector<ir::Allocate> temporaries;  // Global memory that its blocks share.
};

}  // namespace weft::codegen::cuda
