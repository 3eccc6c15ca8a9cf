// The operands and the result of a case.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "bench/gpu/cases.h"

namespace suite {

/// The same elements on the host and on the device. Copies share them.
template <class T>
class Array {
 public:
  explicit Array(std::vector<T> elements)
      : host_(std::make_shared<std::vector<T>>(std::move(elements))),
        device_(upload(host_->data(), host_->size() * sizeof(T))) {}

  T* device() const { return static_cast<T*>(device_.get()); }
  T at(int64_t position) const { return (*host_)[position]; }
  double operator[](int64_t position) const { return static_cast<float>(at(position)); }

 private:
  std::shared_ptr<std::vector<T>> host_;
  DeviceMemory device_;
};

template <class T = float>
Array<T> random_array(int64_t count, double limit = 1) {
  static std::minstd_rand random;
  std::vector<T> elements(count);
  std::ranges::generate(elements,
                        [&] { return static_cast<T>(((random() % 20001 / 1e4) - 1) * limit); });
  return Array<T>(std::move(elements));
}

inline float* add_result(Trial& trial, int64_t count) {
  trial.result = allocate(count * sizeof(float));
  trial.result_count = count;
  return static_cast<float*>(trial.result.get());
}

}  // namespace suite
