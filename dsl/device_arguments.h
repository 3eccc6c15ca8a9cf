// Takes a call's tensors to the GPU, and brings its results back.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "dsl/executable.h"

namespace weft::driver {

/// Throws `weft::Error` if `target` is a GPU and there is no driver or device for it.
void require_device(const ir::Target& target);

/// For a CPU target it copies nothing, so one piece of code serves every target. A GPU is the
/// first device, and its default stream. Every function throws `weft::Error` for a failure.
class DeviceArguments {
 public:
  /// Uploads. `host` is what a CPU kernel would take, and must outlive this.
  DeviceArguments(const ir::Program& program, Arguments host, const ir::Target& target);
  DeviceArguments(const DeviceArguments&) = delete;
  DeviceArguments& operator=(const DeviceArguments&) = delete;
  ~DeviceArguments();

  /// For an `Executable` of the target.
  Arguments packed() const { return packed_; }

  /// Copies the outputs and `inout` tensors to the device again, to the same addresses.
  void reset_results();

  /// Waits for the device, and copies the outputs and `inout` tensors to the host.
  void fetch_results();

  /// The seconds that the work which `queue` starts takes, by the device's own clock.
  double seconds_of(const std::function<void()>& queue) const;

 private:
  class Copies;

  std::vector<const void*> packed_;
  std::unique_ptr<Copies> copies_;  // Null for a CPU.
};

}  // namespace weft::driver
