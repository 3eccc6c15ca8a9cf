#include "dsl/device_arguments.h"

#include <weft/view.h>

#include <bit>
#include <chrono>
#include <list>

#include "runtime/dtype.h"
#include "runtime/gpu/sparse_copies.h"

namespace weft::driver {
namespace {

namespace gpu = runtime::gpu;

const gpu::Device& first_device(const ir::Gpu& target) {
  const gpu::Driver* driver =
      target.is_simulated ? weft_rt_simulated_driver() : weft_rt_cuda_driver();
  const gpu::Device* device = driver != nullptr ? gpu::Device::open(*driver, 0) : nullptr;
  throw_on_failure(device != nullptr ? WEFT_OK : WEFT_DEVICE_ERROR);
  return *device;
}

/// Shows `use` the elements of a host tensor as a compact array, whatever its strides.
void with_compact_elements(const ir::Tensor& declared, const weft_tensor* tensor,
                           weft_rt_access access,
                           const std::function<int32_t(const weft_rt_operand&)>& use) {
  const weft_dtype dtype = runtime::dtype_named(ir::to_string(declared.symbol.type())).value();
  weft_rt_operand operand{};
  throw_on_failure(weft_rt_accept(&operand, 0, tensor, "error: ", declared.symbol.name().c_str(),
                                  std::bit_cast<uint32_t>(dtype), declared.rank, access));
  throw_on_failure(weft_rt_open(&operand, 1));
  throw_on_failure(weft_rt_close(&operand, 1, use(operand)));
}

}  // namespace

class DeviceArguments::Copies {
 public:
  explicit Copies(const gpu::Device& device) : device_(device) {}
  Copies(const Copies&) = delete;
  Copies& operator=(const Copies&) = delete;
  ~Copies() {
    for (Sparse& sparse : sparse_) {
      weft_sparse_release(&sparse.on_device);
    }
  }

  const void* add_dense(const ir::Tensor& declared, const weft_tensor* host) {
    return &upload(dense_.emplace_back(Dense{declared, host}));
  }

  const void* add_sparse(const ir::Tensor& declared, weft_sparse* host) {
    const bool is_output = declared.role == ir::Role::Output;
    weft_sparse& tensor = sparse_.emplace_back(Sparse{is_output ? host : nullptr}).on_device;
    if (!is_output) {
      queue([&](gpu::Call& call) { gpu::copy_to_device(call, *host, tensor); });
    } else if (host->owner == nullptr) {
      tensor = *host;  // It may have a shape that is to be checked.
      tensor.device = {WEFT_CUDA, device_.ordinal};
    }
    return &tensor;
  }

  void reset_results() {
    for (Dense& dense : dense_) {
      if (dense.declared.role != ir::Role::Input) {
        upload(dense);
      }
    }
  }

  void fetch_results() {
    queue([&](gpu::Call& call) {
      call.check(call.driver.synchronize_stream(call.stream), "finish the work on the device");
      for (const Dense& dense : dense_) {
        if (dense.declared.role != ir::Role::Input) {
          download(dense, call);
        }
      }
      for (const Sparse& sparse : sparse_) {
        if (sparse.destination != nullptr && sparse.on_device.owner != nullptr) {
          gpu::copy_to_host(call, sparse.on_device, *sparse.destination);
        }
      }
    });
  }

  double seconds_of(const std::function<void()>& work) const {
    const gpu::Driver& driver = *device_.driver;
    float milliseconds = 0;
    queue([&](gpu::Call& call) {
      const auto check = [&](gpu::Result result) {
        call.check(result, "time the work on the device");
        throw_on_failure(call.status);
      };
      const auto new_event = [&] {
        gpu::Event event = nullptr;
        check(driver.create_event(&event, 0));
        return std::unique_ptr<gpu::OpaqueEvent, gpu::Result (*)(gpu::Event)>(event,
                                                                              driver.destroy_event);
      };
      const auto start = new_event();
      const auto end = new_event();
      check(driver.record_event(start.get(), call.stream));
      work();
      check(driver.record_event(end.get(), call.stream));
      check(driver.synchronize_event(end.get()));
      check(driver.milliseconds_between(&milliseconds, start.get(), end.get()));
    });
    return milliseconds / 1000.0;
  }

 private:
  struct Dense {
    ir::Tensor declared;
    const weft_tensor* host;
    weft_tensor on_device{};
  };

  struct Sparse {
    weft_sparse* destination;  // Of an output.
    weft_sparse on_device{};
  };

  void queue(const std::function<void(gpu::Call&)>& work) const {
    gpu::Call call(device_, nullptr);
    work(call);
    throw_on_failure(call.end(WEFT_OK, false));
  }

  const weft_tensor& upload(Dense& dense) {
    weft_tensor& tensor = dense.on_device;
    queue([&](gpu::Call& call) {
      with_compact_elements(dense.declared, dense.host, WEFT_RT_READ, [&](const auto& operand) {
        if (tensor.data == nullptr) {
          tensor = {call.allocate(memory_, operand.bytes, 1, operand.name),
                    {WEFT_CUDA, device_.ordinal},
                    dense.host->ndim,
                    dense.host->dtype,
                    dense.host->shape};
        }
        call.upload(tensor.data, operand.data, operand.bytes);
        return call.status;
      });
    });
    return tensor;
  }

  static void download(const Dense& dense, gpu::Call& call) {
    with_compact_elements(dense.declared, dense.host, WEFT_RT_WRITE, [&](const auto& operand) {
      call.download(operand.data, dense.on_device.data, operand.bytes);
      return call.status;
    });
  }

  const gpu::Device& device_;
  gpu::Allocations memory_;
  std::list<Dense> dense_;
  std::list<Sparse> sparse_;
};

void require_device(const ir::Target& target) {
  if (target.gpu) {
    first_device(*target.gpu);
  }
}

DeviceArguments::DeviceArguments(const ir::Program& program, Arguments host,
                                 const ir::Target& target)
    : packed_(host.begin(), host.end()),
      copies_(target.gpu ? std::make_unique<Copies>(first_device(*target.gpu)) : nullptr) {
  for (size_t position = 0; copies_ && position < packed_.size(); ++position) {
    const ir::Tensor& tensor = program.tensor(program.parameters[position]);
    const void*& argument = packed_[position];
    if (tensor.format) {
      argument =
          copies_->add_sparse(tensor, static_cast<weft_sparse*>(const_cast<void*>(argument)));
    } else if (tensor.role != ir::Role::Scalar) {
      argument = copies_->add_dense(tensor, static_cast<const weft_tensor*>(argument));
    }
  }
}

DeviceArguments::~DeviceArguments() = default;

void DeviceArguments::reset_results() {
  if (copies_) {
    copies_->reset_results();
  }
}

void DeviceArguments::fetch_results() {
  if (copies_) {
    copies_->fetch_results();
  }
}

double DeviceArguments::seconds_of(const std::function<void()>& queue) const {
  if (copies_) {
    return copies_->seconds_of(queue);
  }
  const auto start = std::chrono::steady_clock::now();
  queue();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace weft::driver
