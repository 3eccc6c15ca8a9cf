// Finds NVIDIA's driver when it is first needed, so that a program which links GPU kernels still
// starts on a machine that has none.
#include <dlfcn.h>
#include <pthread.h>

#include "runtime/error.h"
#include "runtime/gpu/device.h"
#include "runtime/gpu/driver.h"

namespace weft::runtime::gpu {
namespace {

pthread_once_t load_once = PTHREAD_ONCE_INIT;
Driver cuda;
MessageBuffer obstacle;  // Empty if the driver is ready.

template <class Pointer>
bool find(void* library, const char* name, Pointer& function) {
  function = reinterpret_cast<Pointer>(dlsym(library, name));
  if (function == nullptr) {
    fail(WEFT_DEVICE_ERROR, "error: the CUDA driver is too old: it has no %s", name);
  }
  return function != nullptr;
}

bool load() {
  // The name without a version belongs to the toolkit, and may be a stub.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail(WEFT_DEVICE_ERROR,
         "error: there is no CUDA driver on this machine (%s)\n"
         "help: install NVIDIA's driver, or use the target `cuda-sim` to run on the CPU",
         dlerror());
    return false;
  }
#define WEFT_FIND(member, name, ...) find(library, #name, cuda.member) &&
  return WEFT_DRIVER_FUNCTIONS(WEFT_FIND)
             report(cuda, cuda.initialize(0), "find a CUDA device") == WEFT_OK;
#undef WEFT_FIND
}

}  // namespace
}  // namespace weft::runtime::gpu

const weft::runtime::gpu::Driver* weft_rt_cuda_driver() {
  using namespace weft::runtime;
  pthread_once(&gpu::load_once, [] {
    if (!gpu::load()) {
      gpu::obstacle = thread_message();
    }
  });
  if (gpu::obstacle[0] != '\0') {
    thread_message() = gpu::obstacle;
    return nullptr;
  }
  return &gpu::cuda;
}
