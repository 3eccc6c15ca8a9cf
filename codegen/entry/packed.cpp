#include "codegen/entry/packed.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "codegen/entry/entry.h"
#include "codegen/entry/function_builder.h"
#include "codegen/entry/signature.h"
#include "codegen/entry/size_checks.h"
#include "ir/limits.h"
#include "runtime/abi.h"
#include "runtime/dtype.h"

namespace weft::codegen {
namespace {

using ir::Expr;
using ir::Op;
using ir::Role;
using ir::Scalar;
using ir::Symbol;
using ir::Tensor;

static_assert(runtime::max_rank == ir::max_rank && runtime::max_extent == ir::max_extent);

// Generated code sees the operands as an array of pointers.
constexpr size_t operand_words = sizeof(weft_rt_operand) / sizeof(void*);
constexpr size_t data_word = offsetof(weft_rt_operand, data) / sizeof(void*);
constexpr size_t shape_word = offsetof(weft_rt_operand, shape) / sizeof(void*);

weft_rt_access access_of(const Tensor& tensor) {
  if (tensor.role == Role::Input) {
    return WEFT_RT_READ;
  }
  return tensor.role == Role::Output ? WEFT_RT_WRITE : WEFT_RT_READ_WRITE;
}

/// Negative if it is too large.
Expr bytes_of(const ir::Allocate& allocation) {
  Expr exact = ir::constant(Scalar::I64, allocation.buffer.type().bytes());
  Expr estimate = ir::cast(Scalar::F64, exact);
  for (const Expr& extent : allocation.extents) {
    exact = ir::make(Op::Mul, {exact, ir::cast(Scalar::I64, extent)});
    estimate = ir::make(Op::Mul, {estimate, ir::cast(Scalar::F64, extent)});
  }
  const Expr fits = ir::make(Op::Less, {estimate, ir::constant(Scalar::F64, runtime::max_bytes)});
  return ir::make(Op::Select, {fits, exact, ir::constant(Scalar::I64, -1)});
}

Expr null_handle() {
  return ir::constant(Scalar::Handle, 0);
}

/// The back end gives equal texts one address.
Expr embedded(const std::string& image) {
  return image.empty() ? null_handle() : ir::text(image);
}

bool is_sparse_output(const Tensor& tensor) {
  return tensor.format && tensor.role == Role::Output;
}

bool needs_arena(const ir::Program& program, const LoweredKernel& kernel) {
  return kernel.arena || kernel.device || has_sparse_parameters(program);
}

/// An entry point that runs lowered code, after the functions that it calls.
using StepFunctions = std::vector<ir::Function>;

/// Builds the prepare or the run function. Both put the `const` tensors first among the operands,
/// and a state's buffers are the prepared ones and then one for each `const` scalar. One that is on
/// a GPU stands there as its address.
class StepBuilder {
 public:
  StepBuilder(const ir::Program& program, const LoweredKernel& kernel, const DeviceImages& images,
              const std::string& name)
      : program_(program),
        kernel_(kernel),
        images_(images),
        name_(name),
        entry_(needs_arena(program, kernel) ? name + ".in_arena" : name),
        body_{.name = name + ".body"} {
    for (const Tensor* parameter : parameters_of(program, Step::Prepare)) {
      (parameter->role == Role::Scalar ? const_scalars_ : tensors_).push_back(parameter);
    }
  }

  StepFunctions prepare() && {
    const Symbol arguments = entry_.take_buffer("arguments", Scalar::Handle);
    const Symbol state = entry_.take_buffer("state", Scalar::Handle);
    take_arena();
    const Expr reset = status_of("weft_rt_reset", {address_of(state)});
    entry_.return_on_failure(reset);
    allocate_tables();
    accept_arguments(arguments, Step::Prepare);
    bind_sizes();
    start_on_gpu(arguments, null_handle());
    make_state(state);
    const ir::Block discard{{ir::Evaluate{status_of("weft_rt_release", {element(state, 0)})}},
                            {ir::Evaluate{reset}}};
    allocate_on_gpu(discard);

    entry_.return_on_failure(call_body(kernel_.prepare), discard);
    return finish(Step::Prepare, int32_of(WEFT_OK));
  }

  StepFunctions run() && {
    const Symbol state = entry_.take_buffer("state", Scalar::U8);
    const Symbol arguments = entry_.take_buffer("arguments", Scalar::Handle);
    take_arena();
    for (const Tensor* parameter : parameters_of(program_, Step::Run)) {
      if (parameter->role != Role::Scalar) {
        tensors_.push_back(parameter);
      }
    }
    allocate_tables();
    if (has_const_inputs(program_)) {
      recall_state(state);
    }
    accept_arguments(arguments, Step::Run);
    bind_sizes();
    shape_sparse_outputs();
    start_on_gpu(arguments, has_const_inputs(program_) ? address_of(state) : null_handle());
    const Expr count = int32_of(tensors_.size());
    entry_.return_on_failure(status_of("weft_rt_open", {address_of(operands_), count}));
    const Expr status = ir::var(entry_.let("status", Scalar::I32, call_body(kernel_.run)));
    return finish(Step::Run, status_of("weft_rt_close", {address_of(operands_), count, status}));
  }

 private:
  void take_arena() {
    if (needs_arena(program_, kernel_)) {
      arena_ = entry_.take_buffer("arena", Scalar::U8);
    }
  }

  StepFunctions finish(Step step, const Expr& status) {
    StepFunctions functions{std::move(body_), entry_.finish(status)};
    if (arena_) {
      functions.back().exported = false;
      functions.push_back(with_arena(step, functions.back().name));
    }
    return functions;
  }

  /// The arena is opened and closed around the step, which can then fail at any point.
  ir::Function with_arena(Step step, const std::string& inner) const {
    FunctionBuilder outer(name_);
    const Expr first = address_of(outer.take_buffer("first", Scalar::Handle));
    const Expr second = address_of(outer.take_buffer("second", Scalar::Handle));
    if (step == Step::Prepare) {
      outer.return_on_failure(status_of("weft_rt_reset", {second}));
    }
    const Symbol cell = outer.allocate("arena", Scalar::Handle, 1);
    outer.return_on_failure(status_of("weft_rt_open_arena", {address_of(cell)}));
    const Expr arena = element(cell, 0);
    const Expr status =
        ir::var(outer.let("status", Scalar::I32, status_of(inner, {first, second, arena})));
    return outer.finish(step == Step::Prepare
                            ? status_of("weft_rt_keep_arena", {second, arena, status})
                            : status_of("weft_rt_close_arena", {arena, status}));
  }

  size_t buffer_count() const { return kernel_.prepared.size() + const_scalars_.size(); }

  void allocate_tables() {
    operands_ = entry_.allocate("operands", Scalar::Handle, tensors_.size() * operand_words);
    buffers_ = entry_.allocate("buffers", Scalar::Handle, buffer_count());
  }

  Symbol cell_at(const Tensor& scalar, const Expr& address) {
    return entry_.let(scalar.symbol.name() + ".cell", scalar.symbol.type().scalar, address);
  }

  Symbol cell_in_state(size_t position) {
    return cell_at(*const_scalars_[position],
                   element(buffers_, kernel_.prepared.size() + position));
  }

  void read_scalar(const Tensor& scalar, const Symbol& cell) {
    entry_.add({ir::Let{scalar.symbol, element(cell, 0)}});
    variables_.insert(scalar.symbol);
  }

  void accept_arguments(const Symbol& arguments, Step step) {
    for (const Tensor* parameter : parameters_of(program_, step)) {
      const auto found = std::ranges::find(program_.parameters, parameter->symbol);
      const Expr argument = element(arguments, found - program_.parameters.begin());
      if (parameter->role == Role::Scalar) {
        read_scalar(*parameter, cell_at(*parameter, argument));
      } else {
        accept_tensor(*parameter, argument);
      }
    }
  }

  void accept_tensor(const Tensor& tensor, const Expr& descriptor) {
    const size_t position = std::ranges::find(tensors_, &tensor) - tensors_.begin();
    const weft_dtype dtype = runtime::dtype_named(ir::to_string(tensor.symbol.type())).value();
    std::vector<Expr> arguments{address_of(operands_),
                                int32_of(position),
                                descriptor,
                                ir::text(error_prefix(tensor.location)),
                                ir::text(tensor.symbol.name()),
                                int32_of(std::bit_cast<uint32_t>(dtype)),
                                int32_of(tensor.shape.size()),
                                int32_of(access_of(tensor))};
    if (tensor.format) {
      arguments.insert(arguments.end(), {address_of(arena_), ir::text(ir::encoded(*tensor.format)),
                                         int32_of(ir::Type(tensor.format->index_type).bits())});
    }
    const std::string function = tensor.format ? "weft_rt_accept_sparse" : "weft_rt_accept";
    entry_.return_on_failure(
        status_of(function + (kernel_.device ? "_on_gpu" : ""), std::move(arguments)));
  }

  void start_on_gpu(const Symbol& arguments, const Expr& state) {
    if (!kernel_.device) {
      return;
    }
    gpu_ = entry_.allocate("gpu", Scalar::Handle, 1);
    const Expr driver =
        ir::call(Scalar::Handle,
                 images_.is_simulated ? "weft_rt_simulated_driver" : "weft_rt_cuda_driver", {});
    entry_.return_on_failure(
        status_of("weft_rt_gpu_start",
                  {address_of(gpu_), address_of(arena_), driver, embedded(images_.kernels),
                   embedded(images_.sparse_library), element(arguments, program_.parameters.size()),
                   address_of(operands_), int32_of(tensors_.size()), state}));
  }

  /// A Handle is an address in the host's memory, and stays there.
  bool is_on_gpu(const ir::Allocate& prepared) const {
    return kernel_.device && prepared.buffer.type() != Scalar::Handle;
  }

  void allocate_on_gpu(const ir::Block& cleanup) {
    for (size_t position = 0; position < kernel_.prepared.size(); ++position) {
      if (const ir::Allocate& prepared = kernel_.prepared[position]; is_on_gpu(prepared)) {
        entry_.return_on_failure(
            status_of("weft_rt_gpu_keep", {element(gpu_, 0), element(buffers_, position),
                                           bytes_of(prepared), ir::text(prepared.buffer.name())}),
            cleanup);
      }
    }
  }

  Symbol shape_of(size_t position) {
    return entry_.let(tensors_[position]->symbol.name() + ".shape", Scalar::I64,
                      element(operands_, position * operand_words + shape_word));
  }

  /// The caller need not give their shapes, so those follow from the sizes.
  void shape_sparse_outputs() {
    for (size_t position = 0; position < tensors_.size(); ++position) {
      if (const Tensor& tensor = *tensors_[position]; is_sparse_output(tensor)) {
        const Symbol shape = shape_of(position);
        for (size_t dimension = 0; dimension < tensor.shape.size(); ++dimension) {
          entry_.store(shape, dimension, ir::cast(Scalar::I64, tensor.shape[dimension]));
        }
        entry_.return_on_failure(
            status_of("weft_rt_check_result", {address_of(operands_), int32_of(position)}));
      }
    }
  }

  void bind_sizes() {
    std::map<Symbol, Symbol> shapes;
    for (size_t position = 0; position < tensors_.size(); ++position) {
      if (!is_sparse_output(*tensors_[position])) {
        shapes[tensors_[position]->symbol] = shape_of(position);
      }
    }
    SizeChecks checks = check_sizes(program_, shapes, variables_);
    for (ir::Stmt& statement : checks.statements) {
      entry_.add(std::move(statement));
    }
    variables_ = std::move(checks.variables);
  }

  void make_state(const Symbol& state) {
    const Symbol sizes = entry_.allocate("sizes", Scalar::I64, buffer_count());
    const Symbol names = entry_.allocate("names", Scalar::Handle, buffer_count());
    size_t position = 0;
    const auto ask_for = [&](const ir::Allocate& allocation) {
      entry_.store(names, position, ir::text(allocation.buffer.name()));
      entry_.store(sizes, position++, bytes_of(allocation));
    };
    for (const ir::Allocate& prepared : kernel_.prepared) {
      ask_for(is_on_gpu(prepared) ? ir::Allocate{Symbol(prepared.buffer.name(), Scalar::Handle)}
                                  : prepared);
    }
    for (const Tensor* scalar : const_scalars_) {
      ask_for({scalar->symbol});
    }
    entry_.return_on_failure(status_of(
        "weft_rt_keep",
        {address_of(state), address_of(operands_), int32_of(tensors_.size()), address_of(sizes),
         address_of(names), address_of(buffers_), int32_of(position)}));
    for (size_t i = 0; i < const_scalars_.size(); ++i) {
      entry_.store(cell_in_state(i), 0, ir::var(const_scalars_[i]->symbol));
    }
  }

  void recall_state(const Symbol& state) {
    entry_.return_on_failure(status_of(
        "weft_rt_recall", {address_of(state), address_of(operands_), address_of(buffers_)}));
    for (size_t i = 0; i < const_scalars_.size(); ++i) {
      read_scalar(*const_scalars_[i], cell_in_state(i));
    }
  }

  /// The lowered code has a function of its own, whose buffer arguments are known not to alias
  /// and whose failures come back here to be cleaned up after.
  Expr call_body(const ir::Block& code) {
    std::vector<Expr> values;
    const auto pass = [&](const Symbol& symbol, const Expr& value) {
      body_.arguments.push_back({symbol, value.type() == Scalar::Handle});
      values.push_back(value);
    };
    for (size_t position = 0; position < tensors_.size(); ++position) {
      pass(tensors_[position]->symbol, element(operands_, position * operand_words + data_word));
    }
    for (size_t position = 0; position < kernel_.prepared.size(); ++position) {
      const ir::Allocate& prepared = kernel_.prepared[position];
      const Expr kept = element(buffers_, position);
      pass(prepared.buffer,
           is_on_gpu(prepared) ? element(entry_.let("address", Scalar::Handle, kept), 0) : kept);
    }
    if (kernel_.device) {
      pass(kernel_.device->handle, element(gpu_, 0));
    }
    if (kernel_.arena) {
      pass(kernel_.arena, address_of(arena_));
    }
    for (const Symbol& variable : variables_) {
      pass(variable, ir::var(variable));
    }
    body_.body = code;
    return status_of(body_.name, std::move(values));
  }

  const ir::Program& program_;
  const LoweredKernel& kernel_;
  const DeviceImages& images_;
  std::string name_;
  FunctionBuilder entry_;
  ir::Function body_;
  std::vector<const Tensor*> tensors_;  // One for each operand.
  std::vector<const Tensor*> const_scalars_;
  std::set<Symbol> variables_;  // The scalars and sizes that have been read so far.
  Symbol operands_;
  Symbol buffers_;
  Symbol arena_;  // If one is needed.
  Symbol gpu_;    // Holds the handle, if there is one.
};

ir::Function prepare_nothing(const EntryNames& names) {
  FunctionBuilder entry(names.prepare);
  entry.take_buffer("arguments", Scalar::Handle);
  const Symbol state = entry.take_buffer("state", Scalar::Handle);
  return entry.finish(status_of("weft_rt_reset", {address_of(state)}));
}

ir::Function call_function(const ir::Program& program, const EntryNames& names, bool is_on_gpu) {
  FunctionBuilder entry(names.call);
  const Expr arguments = address_of(entry.take_buffer("arguments", Scalar::Handle));
  const Symbol state = entry.allocate("state", Scalar::Handle, 1);
  if (!has_const_inputs(program)) {
    return entry.finish(status_of(names.run, {address_of(state), arguments}));  // It is not read.
  }
  entry.return_on_failure(status_of(names.prepare, {arguments, address_of(state)}));
  const Symbol status =
      entry.let("status", Scalar::I32, status_of(names.run, {element(state, 0), arguments}));
  const std::string release = is_on_gpu ? "weft_rt_gpu_release" : names.release;
  entry.add({ir::Evaluate{status_of(release, {element(state, 0)})}});
  return entry.finish(ir::var(status));
}

ir::Function unload_function(const EntryNames& names, const DeviceImages& images) {
  FunctionBuilder entry(names.unload);
  entry.add({ir::Evaluate{status_of("weft_rt_gpu_unload", {embedded(images.sparse_library)})}});
  return entry.finish(status_of("weft_rt_gpu_unload", {embedded(images.kernels)}));
}

}  // namespace

ir::Function release_function(const EntryNames& names) {
  FunctionBuilder entry(names.release);
  const Symbol state = entry.take_buffer("state", Scalar::U8);
  return entry.finish(status_of("weft_rt_release", {address_of(state)}));
}

std::vector<ir::Function> packed_functions(const ir::Program& program, const LoweredKernel& kernel,
                                           const DeviceImages& images) {
  const EntryNames names = packed_names(program);
  std::vector<ir::Function> functions;
  const auto add = [&](StepFunctions step) {
    std::ranges::move(step, std::back_inserter(functions));
  };
  if (has_const_inputs(program)) {
    add(StepBuilder(program, kernel, images, names.prepare).prepare());
  } else if (kernel.prepared.empty()) {
    functions.push_back(prepare_nothing(names));
  } else {
    ir::internal_error("a kernel without const inputs has prepared buffers");
  }
  add(StepBuilder(program, kernel, images, names.run).run());
  functions.push_back(release_function(names));
  functions.push_back(call_function(program, names, kernel.device.has_value()));
  if (kernel.device) {
    functions.push_back(unload_function(names, images));
  }
  return functions;
}

}  // namespace weft::codegen
