// The functions that callers reach a kernel through. They check the arguments, bind the sizes,
// make strided tensors compact, and then run the lowered code.
#pragma once

#include <cstdint>
#include <string>

#include <span>
#include "codegen/lower/lowered_kernel.h"
#include "ir/loop.h"
#include "ir/program.h"
#include "ir/target.h"

namespace weft::codegen {

// The packed forms have the same types for every kernel, with or without `const` inputs.
//
// `arguments` always has one entry for each of `Program::parameters`: the address of a
// `weft_tensor` or `weft_sparse`, or for a Scalar the address of a value of its declared type.
// For a GPU one more entry follows, which is the stream itself.
// Prepare reads only the entries of `const` inputs, and run only the others. Each returns a
// `weft_status`, and a failure leaves `file:line:column: error: cause` in `weft_error_message()`.

/// Prepares, runs and releases.
using PackedCall = int32_t (*)(const void* const* arguments);
/// `*state` is null after a failure, and always for a kernel with no `const` inputs.
using PackedPrepare = int32_t (*)(const void* const* arguments, void** state);
using PackedRun = int32_t (*)(const void* state, const void* const* arguments);
/// Accepts null.
using PackedRelease = int32_t (*)(void* state);

struct EntryNames {
  std::string call;
  std::string prepare;
  std::string run;
  std::string release;
  std::string unload;  // Only packed, and for a GPU: takes nothing, and unloads the device code.
};

/// What a GPU kernel's object file embeds: see `runtime/gpu/image.h`. Either may be empty.
struct DeviceImages {
  bool is_simulated = false;
  std::string kernels;
  std::string sparse_library;
};

/// These are no C identifiers, so they clash with nothing, whatever the kernel is called.
EntryNames packed_names(const ir::Program& program);

/// A module that exports the packed forms, and the C functions that `c_header` declares unless
/// `require_c_name` refuses the kernel's name.
ir::Module build_entry_points(const ir::Program& program, const LoweredKernel& kernel,
                              const DeviceImages& images = {});

/// The same exports, which pick among such modules for several x86-64 levels: see `dispatch.h`.
ir::Module build_entry_points(const ir::Program& program, std::span<const ir::Target> targets);

}  // namespace weft::codegen
