#include "codegen/cuda/launch.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr std::array<int64_t, 3> widest_grid{INT32_MAX, 65535, 65535};
/// Enough blocks for each multiprocessor to keep it busy.
constexpr int64_t resident_blocks = 16;
constexpr double most_scratch_bytes = 256 << 20;

Expr from_bits(Type type, const Expr& bits) {
  if (type.is_bool()) {
    return cast(Scalar::Bool, cast(Scalar::U8, bits));
  }
  return type.is_float() ? bitcast(type.scalar, cast(unsigned_like(type), bits))
                         : cast(type.scalar, bits);
}

Expr word_of(const Expr& value) {
  const bool is_word = value.type() == Scalar::Handle || value.type().is_index();
  return cast(Scalar::Index, cast(Scalar::I64, is_word ? value : bits_of(value)));
}

}  // namespace

GpuCalls::GpuCalls(const Symbol& handle, const Gpu& gpu) : handle_(var(handle)), gpu_(gpu) {}

void GpuCalls::allocate(const Symbol& buffer, const std::vector<Expr>& extents, Block& out) const {
  bind_or_fail(buffer, "weft_rt_gpu_allocate",
               {handle_, size_of(extents), int32(buffer.type().bytes()), text(buffer.name())}, out);
}

Stmt GpuCalls::free(const Symbol& buffer) const {
  return {Evaluate{call(Scalar::I32, "weft_rt_gpu_free", {handle_, address_of(buffer)})}};
}

Expr GpuCalls::read(const Expr& load) const {
  return from_bits(load.type(), call(Scalar::U64, "weft_rt_gpu_read",
                                     {handle_, address_of(load.symbol()), load.arg(0),
                                      int32(load.type().bytes())}));
}

void GpuCalls::write(const Symbol& buffer, const Expr& index, const Expr& value, Block& out) const {
  call_or_fail("weft_rt_gpu_write",
               {handle_, address_of(buffer), index, int32(buffer.type().bytes()), word_of(value)},
               out);
}

/// From x to z.
std::vector<Expr> GpuCalls::grid_of(const Kernel& kernel, Block& out) const {
  const int64_t full_device = gpu_.multiprocessors * resident_blocks;
  Expr allowed;  // The blocks that scratch memory is left for.
  if (!kernel.scratch.empty()) {
    Expr bytes = constant(Scalar::F64, 1);
    for (const Scratch& scratch : kernel.scratch) {
      Expr part = constant(Scalar::F64, scratch.buffer.type().bytes());
      for (const Expr& extent : scratch.extents) {
        part = make(Op::Mul, {part, cast(Scalar::F64, extent)});
      }
      bytes = make(Op::Add, {bytes, part});
    }
    const Expr blocks = make(Op::Div, {real_constant(Scalar::F64, most_scratch_bytes), bytes});
    allowed = named(
        "blocks",
        minimum(cast(Scalar::Index, cast(Scalar::I64, blocks)), index_constant(full_device)), out);
  }
  std::vector<Expr> grid;
  for (const Expr& extent : std::views::reverse(kernel.grid)) {
    const bool is_outermost = grid.size() + 1 == kernel.grid.size();
    const Expr unknown = index_constant(is_outermost ? full_device : resident_blocks);
    Expr side = minimum(extent ? extent : unknown, index_constant(widest_grid[grid.size()]));
    side = allowed ? minimum(side, maximum(allowed, index_constant(1))) : side;
    grid.push_back(named("grid", maximum(side, index_constant(0)), out));
    allowed = allowed ? make(Op::FloorDiv, {allowed, grid.back()}) : allowed;
  }
  grid.resize(widest_grid.size(), index_constant(1));
  return grid;
}

void GpuCalls::launch(const Kernel& kernel, int number, Block& out) const {
  std::vector<Expr> words = grid_of(kernel, out);
  for (const Scratch& scratch : kernel.scratch) {
    std::vector<Expr> extents = scratch.extents;
    extents.insert(extents.end(), words.begin(), words.end());
    allocate(scratch.buffer, extents, out);
  }
  for (const Allocate& buffer : kernel.temporaries) {
    allocate(buffer.buffer, buffer.extents, out);
  }
  if (kernel.barrier) {
    allocate(kernel.barrier, {}, out);
    write(kernel.barrier, index_constant(0), constant(Scalar::U32, 0), out);
  }
  words.insert(words.end(), {index_constant(kernel.threads), index_constant(kernel.shared_bytes)});
  for (const auto& [symbol, is_buffer] : kernel.arguments) {
    words.push_back(word_of(is_buffer ? address_of(symbol) : var(symbol)));
  }
  const Expr launch = index_array(kernel.name + "_launch", words, out);
  call_or_fail(kernel.barrier ? "weft_rt_gpu_launch_together" : "weft_rt_gpu_launch",
               {handle_, int32(number), launch, int32(std::ssize(kernel.arguments))}, out);
  for (const Scratch& scratch : kernel.scratch) {
    out.push_back(free(scratch.buffer));
  }
  for (const Allocate& buffer : kernel.temporaries) {
    out.push_back(free(buffer.buffer));
  }
  append(out, kernel.barrier ? Block{free(kernel.barrier)} : Block());
}

FailureReport::FailureReport(Block& body) : buffer_("failure", Scalar::I64) {
  replace_failures(body);
}

void FailureReport::replace_failures(Block& block) {
  Block result;
  for (Stmt& stmt : block) {
    for_each_block(stmt, [&](Block& inner) { replace_failures(inner); });
    if (!std::holds_alternative<Fail>(stmt.node)) {
      result.push_back(std::move(stmt));
      continue;
    }
    int64_t slot = 0;
    result.push_back(
        {Store{buffer_, index_constant(0), constant(Scalar::I64, std::ssize(failures_) + 1)}});
    for_each_expr(stmt, [&](Expr& value) {
      result.push_back({Store{buffer_, index_constant(++slot), cast(Scalar::I64, value)}});
      value = load(buffer_, index_constant(slot));
    });
    result.push_back({Return{int32(0)}});
    size_ = std::max(size_, slot + 1);
    failures_.push_back(std::get<Fail>(std::move(stmt.node)));
  }
  block = std::move(result);
}

void FailureReport::before_launch(const GpuCalls& calls, Block& out) const {
  if (!failures_.empty()) {
    calls.allocate(buffer_, {index_constant(size_)}, out);
    calls.write(buffer_, index_constant(0), constant(Scalar::I64, 0), out);
  }
}

void FailureReport::after_launch(const GpuCalls& calls, Block& out) const {
  if (failures_.empty()) {
    return;
  }
  const Expr number = named("failure_number", calls.read(load(buffer_, index_constant(0))), out);
  for (size_t i = 0; i < failures_.size(); ++i) {
    Stmt failure{failures_[i]};
    for_each_expr(failure, [&](Expr& value) { value = calls.read(value); });
    append(out,
           guarded(make(Op::Equal, {number, constant(Scalar::I64, static_cast<int64_t>(i) + 1)}),
                   {failure}));
  }
  out.push_back(calls.free(buffer_));
}

}  // namespace weft::codegen::cuda
