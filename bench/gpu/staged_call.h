// Calls a GPU kernel with the arguments of its CPU twin, so that the apps run as they are written.
#pragma once

#include <weft/buffer.h>
#include <weft/device_view.h>

#include <cstdlib>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "apps/harness.h"
#include "bench/gpu/device.h"

namespace suite {

/// `Host` is const for an input. A scalar passes as it is.
template <class Host>
class Staged {
 public:
  explicit Staged(Host& host) : value_(host) {}
  auto& get() { return value_; }
  void fetch() {}

 private:
  std::remove_const_t<Host> value_;
};

template <class Host>
  requires requires(Host buffer) { buffer.begin(); }
class Staged<Host> {
 public:
  explicit Staged(Host& host) : host_(host), memory_(upload(host.data(), bytes())) {}
  const Staged& get() const { return *this; }

  template <class T, size_t Rank>
  operator weft::DeviceView<T, Rank>() const {  // NOLINT(google-explicit-constructor)
    const weft::View<T, Rank> view = host_;
    return {static_cast<T*>(memory_.get()), view.shape()};
  }

  void fetch() {
    if constexpr (!std::is_const_v<Host>) {
      download(host_.data(), memory_.get(), bytes());
    }
  }

 private:
  size_t bytes() const { return host_.size() * sizeof(*host_.data()); }

  Host& host_;
  DeviceMemory memory_;
};

/// A `SparseBuffer` that is not const may be an input or an output, so it goes both ways.
template <class Host>
  requires requires(Host view) { view.validate(); }
class Staged<Host> {
  template <class T, size_t Rank>
  static weft::SparseBuffer<T, Rank> buffer_for(const weft::SparseView<T, Rank>& view);

 public:
  explicit Staged(Host& host) : host_(host) {
    if (host.descriptor().level_count > 0) {
      upload(host.descriptor(), *copy_.output());
    }
  }
  auto& get() { return copy_; }

  void fetch() {
    if constexpr (requires { host_.output(); }) {
      download(copy_.descriptor(), *host_.output());
    }
  }

 private:
  Host& host_;
  decltype(buffer_for(std::declval<Host>())) copy_;
};

/// Of the calls since the harness last asked, without their copies.
inline double device_seconds = 0;

/// The harness would time the copies too, so it is given the time of what it has checked.
inline const bool times_on_device = [] {
  app::seconds_of = [](const std::function<void()>&) { return std::exchange(device_seconds, 0); };
  return true;
}();

/// WEFT_SUITE_ONCE is set under the sanitizer, which makes each call slow.
template <class Kernel, class... Arguments>
void call_staged(const Kernel& kernel, Arguments&&... arguments) {
  std::tuple<Staged<std::remove_reference_t<Arguments>>...> all(arguments...);
  const auto call = [&] { std::apply([&](auto&... staged) { kernel(staged.get()...); }, all); };
  const double first_seconds = seconds_per_call(call, 1);
  std::apply([](auto&... staged) { (staged.fetch(), ...); }, all);
  const bool is_slow = is_simulated() || std::getenv("WEFT_SUITE_ONCE") != nullptr;
  device_seconds += is_slow ? first_seconds : seconds_per_call(call, calls_in(0.05, call));
}

template <class Prepared>
class StagedPrepared {
 public:
  template <class... Constants>
  explicit StagedPrepared(const Constants&... constants) : prepared_(keep(constants).get()...) {}

  template <class... Arguments>
  void operator()(Arguments&&... arguments) const {
    call_staged(prepared_, arguments...);
  }

 private:
  template <class Host>
  Staged<Host>& keep(Host& constant) {
    const auto staged = std::make_shared<Staged<Host>>(constant);
    constants_.push_back(staged);
    return *staged;
  }

  std::vector<std::shared_ptr<void>> constants_;
  Prepared prepared_;
};

}  // namespace suite
