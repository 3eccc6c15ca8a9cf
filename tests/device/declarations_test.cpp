// Weft's own declarations of the driver API, against NVIDIA's. The simulator shares ours, so
// nothing else would notice a mistake in them.
#include <gtest/gtest.h>

#ifdef WEFT_DRIVER_LIBRARY

#include <cuda.h>
#include <dlfcn.h>

#include <cstring>
#include <type_traits>

#include "runtime/gpu/driver.h"

namespace weft::runtime::gpu {
namespace {

template <class T>
struct Nvidia {
  using Type = T;
};
template <class T>
struct Nvidia<T*> {
  using Type = typename Nvidia<T>::Type*;
};
#define WEFT_STANDS_FOR(ours, theirs) \
  template <>                         \
  struct Nvidia<ours> {               \
    using Type = theirs;              \
  };                                  \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))
// NOLINTBEGIN(bugprone-sizeof-expression): the handles are pointers.
WEFT_STANDS_FOR(Result, CUresult);
WEFT_STANDS_FOR(Context, CUcontext);
WEFT_STANDS_FOR(Module, CUmodule);
WEFT_STANDS_FOR(Function, CUfunction);
WEFT_STANDS_FOR(Stream, CUstream);
WEFT_STANDS_FOR(Event, CUevent);
WEFT_STANDS_FOR(Pool, CUmemoryPool);
WEFT_STANDS_FOR(DeviceAttribute, CUdevice_attribute);
WEFT_STANDS_FOR(FunctionAttribute, CUfunction_attribute);
WEFT_STANDS_FOR(PoolAttribute, CUmemPool_attribute);
WEFT_STANDS_FOR(const PoolProperties, const CUmemPoolProps);
// NOLINTEND(bugprone-sizeof-expression)

template <class... Parameters>
struct Nvidia<Result (*)(Parameters...)> {
  using Type = CUresult (*)(typename Nvidia<Parameters>::Type...);
};

TEST(DriverDeclarations, EachFunctionHasNvidiasTypeAndIsInTheLibrary) {
  void* library = dlopen(WEFT_DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(library, nullptr) << dlerror();
#define WEFT_COMPARE(member, name, ...)                                                    \
  EXPECT_TRUE((std::is_same_v<Nvidia<decltype(Driver::member)>::Type, decltype(&(name))>)) \
      << #name;                                                                            \
  EXPECT_NE(dlsym(library, #name), nullptr) << #name;
  WEFT_DRIVER_FUNCTIONS(WEFT_COMPARE)
  dlclose(library);
}

TEST(DriverDeclarations, ConstantsAreNvidias) {
#define WEFT_SAME(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))
  WEFT_SAME(Result::Success, CUDA_SUCCESS);
  WEFT_SAME(Result::InvalidValue, CUDA_ERROR_INVALID_VALUE);
  WEFT_SAME(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  WEFT_SAME(Result::NoDevice, CUDA_ERROR_NO_DEVICE);
  WEFT_SAME(Result::InvalidDevice, CUDA_ERROR_INVALID_DEVICE);
  WEFT_SAME(Result::InvalidImage, CUDA_ERROR_INVALID_IMAGE);
  WEFT_SAME(Result::InvalidContext, CUDA_ERROR_INVALID_CONTEXT);
  WEFT_SAME(Result::NotFound, CUDA_ERROR_NOT_FOUND);
  WEFT_SAME(Result::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS);
  WEFT_SAME(Result::LaunchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  WEFT_SAME(Result::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS);
  WEFT_SAME(Result::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED);
  WEFT_SAME(Result::CooperativeLaunchTooLarge, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  WEFT_SAME(DeviceAttribute::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  WEFT_SAME(DeviceAttribute::CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  WEFT_SAME(DeviceAttribute::CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  WEFT_SAME(DeviceAttribute::SupportsMemoryPools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  WEFT_SAME(FunctionAttribute::MaxDynamicSharedBytes,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  WEFT_SAME(PoolAttribute::ReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
}

TEST(DriverDeclarations, APoolIsDescribedAsNvidiaDoes) {
  const PoolProperties ours{.device = 3};
  CUmemPoolProps theirs{};
  theirs.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  theirs.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
  theirs.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  theirs.location.id = 3;
  EXPECT_EQ(std::memcmp(&ours, &theirs, sizeof(ours)), 0);
}

}  // namespace
}  // namespace weft::runtime::gpu

#else

TEST(DriverDeclarations, AreNvidias) {
  GTEST_SKIP() << "this needs the CUDA Toolkit";
}

#endif
