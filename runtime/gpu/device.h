// One GPU, as every kernel in the process shares it.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "runtime/gpu/driver.h"

namespace weft::runtime::gpu {

/// Gives a status. For a failure it records "cannot ACTION `SUBJECT`" and the driver's reason.
int32_t report(const Driver& driver, Result result, const char* action,
               const char* subject = nullptr);

inline Address address_of(const void* memory) {
  return reinterpret_cast<uintptr_t>(memory);
}

/// A device's address as descriptors hold it. The host must not follow it.
inline void* pointer_to(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): never followed.
}

class Lock {
 public:
  explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

/// Nothing in it changes once it is open, and it stays so until the process ends.
struct Device {
  /// Any thread may call it. After a failure it records a message and gives null.
  static const Device* open(const Driver& driver, int ordinal);

  /// These two need the context to be current. The memory is ready for work that comes later on
  /// `stream`, and is freed once the work that came earlier is done.
  Result allocate(Address& address, int64_t bytes, Stream stream) const;
  Result free(Address address, Stream stream) const;

  const Driver* driver = nullptr;
  int ordinal = 0;
  int handle = 0;
  int architecture = 0;  // Such as 90 for sm_90.
  int multiprocessors = 0;
  Context context = nullptr;  // The primary one, which the CUDA runtime and PyTorch also use.
  Pool pool = nullptr;        // Null if the device has no stream-ordered memory.
  const Device* next = nullptr;
};

/// Makes a device's context the current one of this thread, and then restores the caller's.
class CurrentDevice {
 public:
  explicit CurrentDevice(const Device& device)
      : driver_(*device.driver), result_(driver_.push_context(device.context)) {}
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (Context popped = nullptr; result_ == Result::Success) {
      driver_.pop_context(&popped);
    }
  }

  Result result() const { return result_; }

 private:
  const Driver& driver_;
  Result result_;
};

}  // namespace weft::runtime::gpu
