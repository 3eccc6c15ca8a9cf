// The functions of <weft/simulator.h>.
#include <weft/simulator.h>

#include <algorithm>

#include "runtime/gpu/device.h"

namespace {

using namespace weft::runtime::gpu;

template <class Work>
int on_first_device(const char* action, const Work& work) {
  const Driver& driver = *weft_rt_simulated_driver();
  const Device* device = Device::open(driver, 0);
  if (device == nullptr) {
    return WEFT_DEVICE_ERROR;
  }
  const CurrentDevice current(*device);
  return report(driver, current.result() != Result::Success ? current.result() : work(driver),
                action);
}

}  // namespace

int weft_sim_allocate(void** memory, size_t bytes) {
  Address address = 0;
  const int status = on_first_device("allocate device memory", [&](const Driver& driver) {
    return driver.allocate(&address, std::max<size_t>(bytes, 1));
  });
  *memory = status == WEFT_OK ? pointer_to(address) : nullptr;
  return status;
}

int weft_sim_free(void* memory) {
  return on_first_device("free device memory", [&](const Driver& driver) {
    return memory == nullptr ? Result::Success : driver.free(address_of(memory));
  });
}

int weft_sim_copy_to_device(void* to, const void* from, size_t bytes) {
  return on_first_device("copy to the device", [&](const Driver& driver) {
    return bytes == 0 ? Result::Success
                      : driver.copy_to_device(address_of(to), from, bytes, nullptr);
  });
}

int weft_sim_copy_to_host(void* to, const void* from, size_t bytes) {
  return on_first_device("copy from the device", [&](const Driver& driver) {
    const Result copied =
        bytes == 0 ? Result::Success : driver.copy_to_host(to, address_of(from), bytes, nullptr);
    return copied != Result::Success ? copied : driver.synchronize_stream(nullptr);
  });
}
