#include "runtime/gpu/device.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "runtime/error.h"

namespace weft::runtime::gpu {
namespace {

/// A pool gives what it holds beyond this back to the system whenever a stream is waited for. The
/// default pool keeps nothing, and its settings are the application's, so Weft has its own.
constexpr uint64_t pooled_bytes = uint64_t{2} << 30;

pthread_mutex_t devices_mutex = PTHREAD_MUTEX_INITIALIZER;
const Device* devices = nullptr;

Result create_pool(Device& device) {
  const Driver& driver = *device.driver;
  const CurrentDevice current(device);
  const PoolProperties properties{.device = device.handle};
  uint64_t threshold = pooled_bytes;
  Result result = current.result();
  result = result != Result::Success ? result : driver.create_pool(&device.pool, &properties);
  return result != Result::Success
             ? result
             : driver.set_pool_attribute(device.pool, PoolAttribute::ReleaseThreshold, &threshold);
}

Result connect(Device& device) {
  const Driver& driver = *device.driver;
  Result result = driver.get_device(&device.handle, device.ordinal);
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    result =
        result != Result::Success ? result : driver.device_attribute(&value, which, device.handle);
    return value;
  };
  device.architecture = 10 * attribute(DeviceAttribute::CapabilityMajor);
  device.architecture += attribute(DeviceAttribute::CapabilityMinor);
  device.multiprocessors = attribute(DeviceAttribute::Multiprocessors);
  const bool has_pools = attribute(DeviceAttribute::SupportsMemoryPools) != 0;
  if (result == Result::Success) {
    result = driver.retain_primary_context(&device.context, device.handle);
  }
  return result == Result::Success && has_pools ? create_pool(device) : result;
}

bool exists(const Driver& driver, int ordinal) {
  int count = 0;
  if (report(driver, driver.count_devices(&count), "count the CUDA devices") != WEFT_OK) {
    return false;
  }
  if (ordinal < 0 || ordinal >= count) {
    fail(WEFT_DEVICE_ERROR, "error: there is no CUDA device %d: this process sees %d", ordinal,
         count);
    return false;
  }
  return true;
}

}  // namespace

int32_t report(const Driver& driver, Result result, const char* action, const char* subject) {
  if (result == Result::Success) {
    return WEFT_OK;
  }
  const char* name = nullptr;
  const char* text = nullptr;
  driver.error_name(result, &name);  // Each leaves null for a code that it does not know.
  driver.error_text(result, &text);
  const bool has_subject = subject != nullptr;
  return fail(result == Result::OutOfMemory ? WEFT_OUT_OF_MEMORY : WEFT_DEVICE_ERROR,
              "error: cannot %s%s%s%s: %s (%u): %s", action, has_subject ? " `" : "",
              has_subject ? subject : "", has_subject ? "`" : "",
              name != nullptr ? name : "unknown error", static_cast<unsigned>(result),
              text != nullptr ? text : "the driver gives no reason");
}

const Device* Device::open(const Driver& driver, int ordinal) {
  const Lock lock(devices_mutex);
  for (const Device* device = devices; device != nullptr; device = device->next) {
    if (device->driver == &driver && device->ordinal == ordinal) {
      return device;
    }
  }
  Device device{.driver = &driver, .ordinal = ordinal, .next = devices};
  if (!exists(driver, ordinal) ||
      report(driver, connect(device), "open the CUDA device") != WEFT_OK) {
    return nullptr;
  }
  // Not from the caller's allocator, which need not last as long.
  void* memory = std::malloc(sizeof(Device));
  if (memory == nullptr) {
    fail(WEFT_OUT_OF_MEMORY, "out of memory");
    return nullptr;
  }
  return devices = new (memory) Device(device);
}

Result Device::allocate(Address& address, int64_t bytes, Stream stream) const {
  // The driver refuses 0, and an atomic on a narrow element takes the whole word around it.
  const size_t size = (static_cast<size_t>(std::max<int64_t>(bytes, 1)) + 3) / 4 * 4;
  return pool != nullptr ? driver->allocate_on_stream(&address, size, pool, stream)
                         : driver->allocate(&address, size);
}

Result Device::free(Address address, Stream stream) const {
  if (pool != nullptr) {
    return driver->free_on_stream(address, stream);
  }
  const Result waited = driver->synchronize_stream(stream);
  const Result freed = driver->free(address);
  return waited != Result::Success ? waited : freed;
}

}  // namespace weft::runtime::gpu
