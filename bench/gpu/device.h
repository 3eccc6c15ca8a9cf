// The first GPU or the simulator, whichever the suite was built for. Failures throw `weft::Error`.
#pragma once

#include <weft/sparse.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace suite {

using DeviceMemory = std::shared_ptr<void>;

/// Every byte is 0xff, so that a result which is not written is NaN.
DeviceMemory allocate(size_t bytes);
DeviceMemory upload(const void* from, size_t bytes);
void download(void* to, const void* from, size_t bytes);

/// `to` then owns its arrays.
void upload(const weft_sparse& from, weft_sparse& to);
void download(const weft_sparse& from, weft_sparse& to);

/// These two only queue their work, on the default stream.
void copy_on_device(void* to, const void* from, size_t bytes);
void poison(void* memory, size_t bytes);

/// For one of `count` calls in a row, by the device's clock.
double seconds_per_call(const std::function<void()>& call, int count);

/// How many calls take about that long.
int calls_in(double seconds, const std::function<void()>& call);

const char* device_name();
bool is_simulated();

}  // namespace suite
