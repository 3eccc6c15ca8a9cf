// Kernels for the simulated GPU, and its memory.
#pragma once

#include <gmock/gmock.h>
#include <weft/simulator.h>
#include <weft/weft.h>

#include <memory>
#include <string>
#include <vector>

#include "codegen/llvm/targets.h"
#include "dsl/executable.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "runtime/sim/simulator.h"

namespace weft::test {

/// The file's first kernel, with its schedule and no other.
inline driver::Compilation compile_text(const std::string& text, const ir::Target& target) {
  const auto file = std::make_shared<const ir::SourceFile>(ir::SourceFile{"k.weft", text});
  const frontend::SourceUnit unit = frontend::parse(file);
  const schedule::Schedule* written = unit.find_schedule(unit.kernels.at(0).name.text);
  return driver::compile(frontend::check(unit.kernels.at(0)),
                         written != nullptr ? *written : schedule::Schedule(),
                         {.target = target, .automatic = false, .verify = true});
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    throw_on_failure(weft_sim_allocate(&memory_, size_ * sizeof(T)));
    throw_on_failure(weft_sim_copy_to_device(memory_, values.data(), size_ * sizeof(T)));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { weft_sim_free(memory_); }

  T* data() const { return static_cast<T*>(memory_); }
  DeviceView<T, 1> view() const { return {data(), {static_cast<int64_t>(size_)}}; }

  std::vector<T> values() const { return fetch(data(), size_); }

  static std::vector<T> fetch(const T* from, size_t count) {
    std::vector<T> values(count);
    throw_on_failure(weft_sim_copy_to_host(values.data(), from, count * sizeof(T)));
    return values;
  }

 private:
  void* memory_ = nullptr;
  size_t size_;
};

/// A test that must free all the device memory that it takes.
class DeviceTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(sim::live_allocations(), allocations_); }

 private:
  int64_t allocations_ = sim::live_allocations();
};

inline auto fails_with(int status, const std::string& part) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::status, status),
                     testing::Property(&Error::what, testing::HasSubstr(part))));
}

}  // namespace weft::test
