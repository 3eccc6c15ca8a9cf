// Finds a request's kernel and schedule in their files, and compiles them.
#pragma once

#include <string>
#include <vector>

#include <map>
#include "dsl/executable.h"
#include "ir/program.h"
#include "ir/syntax.h"
#include "schedule/schedule.h"
#include "tools/call.h"
#include "tools/request.h"

namespace weft::tools {

struct KernelSource {
  syntax::Kernel kernel;
  ir::Program program;
  schedule::Schedule schedule;     // Empty if none is written.
  std::vector<std::string> files;  // The request's, and then those that it imports.
};

/// The kernel that `--kernel` names, or else the only one that no other calls.
/// For `check`, all of them.
std::vector<KernelSource> load_kernels(const Request& request);
KernelSource load_kernel(const Request& request);

/// Throws a `UsageError` if there is none of that name.
ir::Target find_target(const std::string& name);

/// With the statistics of the sparse inputs in `data`, unless `--estimate` gives others.
driver::Options compile_options(const Request& request, const ir::Program& program,
                                const std::map<ir::Symbol, io::SparseArray>& data = {});

/// Compiles with the sizes and scalars that the request gives fixed, and the rest left open.
driver::Compilation compile_as_requested(const Request& request, const KernelSource& source);

/// Compiles the code that makes `call`: for any size, or for its own.
driver::Compilation compile_for_call(const Request& request, const KernelSource& source,
                                     const Call& call);

/// The same code, from the cache if it is there.
driver::Executable load_for_call(const Request& request, const KernelSource& source,
                                 const Call& call);

/// Throws a `UsageError` if writing to `path` would replace one of `files`.
void protect_source(const std::vector<std::string>& files, const std::string& path);

}  // namespace weft::tools
