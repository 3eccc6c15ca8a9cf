// Runs handwritten kernels on the simulator, through the driver's table.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "runtime/gpu/driver.h"
#include "runtime/sim/simulator.h"

namespace weft::test {

namespace gpu = runtime::gpu;

inline const gpu::Driver& driver = *weft_rt_simulated_driver();

constexpr std::array<sim::Order, 3> all_orders{
    {{sim::Order::Kind::Forward}, {sim::Order::Kind::Reverse}, {sim::Order::Kind::Seeded, 7}}};

/// Empty for success.
std::string report_of(gpu::Result result);

/// Kernels start with KERNEL, to keep them short. This spells it out, and lists their names.
std::string expand_kernels(std::string text, std::vector<std::string>& names);

struct Grid {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
  bool is_cooperative = false;
};

/// A loaded module, whose context is current while it lives. It frees what it allocated.
class Simulated {
 public:
  explicit Simulated(const std::string& kernels);
  Simulated(const Simulated&) = delete;
  Simulated& operator=(const Simulated&) = delete;
  ~Simulated();

  gpu::Address allocate(size_t bytes);
  gpu::Address copy_in(const void* data, size_t bytes);
  gpu::Function function(const char* name) const;

  template <class T>
  gpu::Address upload(const std::vector<T>& values) {
    return copy_in(values.data(), values.size() * sizeof(T));
  }

  template <class T>
  std::vector<T> download(gpu::Address address, size_t count) const {
    std::vector<T> values(count);
    EXPECT_EQ(report_of(driver.copy_to_host(values.data(), address, count * sizeof(T), nullptr)),
              "");
    return values;
  }

  /// Gives the report of a fault, or nothing.
  template <class... Arguments>
  std::string launch(const char* name, Grid grid, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> addresses{&arguments...};
    return start(name, grid, addresses.data());
  }

 private:
  std::string start(const char* name, Grid grid, void** arguments) const;

  gpu::Module module_ = nullptr;
  std::vector<gpu::Address> allocations_;
};

/// 1, 2, 3 and so on.
template <class T>
std::vector<T> counting(int count) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) {
    values[i] = static_cast<T>(i + 1);
  }
  return values;
}

}  // namespace weft::test
