// One call of a kernel on a GPU: its device, its stream and its memory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/error.h"
#include "runtime/gpu/allocations.h"
#include "runtime/gpu/modules.h"
#include "runtime/gpu_abi.h"

namespace weft::runtime::gpu {

struct Launch {
  std::array<int64_t, 3> grid{1, 1, 1};  // Kernels stride over it, so it may be cut.
  int threads = 1;
  int shared_bytes = 0;
  void** arguments = nullptr;
  bool is_cooperative = false;
};

/// The first failure sticks: later steps do nothing, so that a series needs only one test.
class Call {
 public:
  /// Makes the device's context current until the call ends.
  Call(const Device& device, Stream stream);

  /// Frees the scratch memory, and `lasting` unless it is to be kept. Gives the call's status,
  /// where `code` is that of the host code. It does nothing a second time.
  int32_t end(int32_t code, bool keeps_memory);

  bool has_failed() const { return status != WEFT_OK; }

  /// These two note a failure if it is the first, and give whether all is well so far. A status
  /// comes with this thread's message.
  bool check(int32_t code);
  bool check(Result result, const char* action, const char* subject = nullptr);

  /// Null after a failure.
  void* allocate(Allocations& owner, int64_t count, int64_t element_bytes, const char* name);
  /// Of scratch memory. Accepts null.
  void free(const void* memory);

  void launch(LoadedKernel& kernel, Launch launch);
  void clear(void* to, int64_t bytes);
  void copy(void* to, const void* from, int64_t bytes);
  void upload(void* to, const void* from, int64_t bytes);
  /// Waits for the stream.
  void download(void* to, const void* from, int64_t bytes);

  const Device& device;
  const Driver& driver;
  Stream stream;
  std::span<LoadedKernel> kernels;
  const char* sparse_image = nullptr;
  Allocations scratch;
  Allocations lasting;  // A prepare step leaves these to its state.
  int32_t status = WEFT_OK;

 private:
  std::optional<CurrentDevice> current_;
  MessageBuffer message_;  // Of the first failure.
};

/// The call that prepared `state`.
Call* preparation_of(const weft_rt_state& state);

}  // namespace weft::runtime::gpu

struct weft_rt_gpu : weft::runtime::gpu::Call {
  using Call::Call;
};
