// A compiled kernel, loaded into this process. The C++ DSL, the command line and the fuzzer all
// call kernels through this.
#pragma once

#include <memory>
#include <span>

#include <vector>
#include "codegen/entry/entry.h"
#include "codegen/llvm/jit.h"
#include "dsl/compile.h"

namespace weft::driver {

/// One entry for each of `Program::parameters`: the address of a `weft_tensor`, of a `weft_sparse`
/// for a tensor with a format, or for a Scalar of a value of its declared type.
using Arguments = std::span<const void* const>;

/// Copies share the code, and any number of threads may call at once. When the kernel fails, each
/// function throws `weft::Error` with its status and its message.
class Executable {
 public:
  /// What the prepare step made of the `const` inputs. It keeps the code alive.
  using State = std::shared_ptr<const void>;

  /// Throws `ir::Error` if this machine cannot run code for `target`.
  Executable(const Compilation& compilation, const ir::Target& target);
  /// From the object file of such a compilation of `program`.
  Executable(const ir::Program& program, const std::string& object, const ir::Target& target);

  const ir::Program& program() const { return *program_; }

  /// Prepares, runs and releases. On a GPU, each of these takes device memory, and only queues its
  /// work on `stream`.
  void call(Arguments arguments, void* stream = nullptr) const;

  /// Reads only the entries of `const` inputs. It works for a kernel that has none, too.
  State prepare(Arguments arguments, void* stream = nullptr) const;

  /// Reads only the other entries.
  void run(const State& state, Arguments arguments, void* stream = nullptr) const;

 private:
  /// `space` is used only if the stream has to be added.
  const void* const* packed(Arguments arguments, void* stream,
                            std::vector<const void*>& space) const;

  std::shared_ptr<const ir::Program> program_;
  std::shared_ptr<const codegen::JitModule> code_;
  bool is_on_gpu_;
  codegen::PackedCall call_;
  codegen::PackedPrepare prepare_;
  codegen::PackedRun run_;
  codegen::PackedRelease release_;
};

}  // namespace weft::driver
