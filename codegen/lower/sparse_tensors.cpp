#include "codegen/lower/sparse_tensors.h"

#include <utility>

#include <fmt/core.h>
#include "codegen/lower/entry_writer.h"
#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;
using schedule::Box;
using schedule::Stage;

/// The shape of a parameter is never negative, but a region may be empty.
std::vector<Expr> shape_of(const Tensor& tensor, const Box& region) {
  std::vector<Expr> shape;
  for (const Interval& range : region) {
    const Expr extent = range.end - range.begin;
    const bool is_declared = tensor.role == Role::Input || tensor.role == Role::Output;
    shape.push_back(is_declared ? extent : simplify(maximum(extent, index_constant(0))));
  }
  return shape;
}

}  // namespace

void SparseTensors::place(const Symbol& tensor, const Box& region) {
  Storage storage{{}, {}, region};
  for (const Interval& range : region) {
    storage.dimensions.push_back({range.begin});
  }
  memory_.add(tensor, std::move(storage));
}

void SparseTensors::open(const Symbol& tensor, const Expr& descriptor, Block& block) {
  const Tensor& declared = pipeline_.program.tensor(tensor);
  Storage storage = memory_.storage(tensor);
  storage.sparse.emplace(tensor, descriptor, *declared.format, shape_of(declared, storage.held),
                         is_on_gpu_, block);
  memory_.add(tensor, std::move(storage));
}

Block SparseTensors::open_inputs() {
  Block block;
  for (const Symbol& parameter : pipeline_.program.parameters) {
    const Tensor& tensor = pipeline_.program.tensor(parameter);
    if (tensor.format && tensor.role == Role::Input) {
      place(parameter, pipeline_.domains.at(parameter));
      open(parameter, address_of(parameter), block);
    }
  }
  return block;
}

Block SparseTensors::start(const Stage& stage, const Box& region) {
  const Tensor& tensor = pipeline_.program.tensor(stage.tensor);
  Block block;
  place(stage.tensor, region);
  const std::vector<Expr> shape = shape_of(tensor, region);
  const Expr arena = prepare_step_.arena();
  if (!is_on_gpu_) {
    sinks_.insert_or_assign(&stage, Assembly(stage.tensor, *tensor.format, tensor.fill, shape,
                                             fiber_dimension_of(stage), arena, block));
    return block;
  }
  if (stage.compute_site.stage != nullptr) {
    throw Error(
        stage.compute_at ? stage.compute_at->loop.location : stage.location,
        fmt::format("on a GPU, {} cannot be computed inside {}: it is sparse, and making it "
                    "takes several launches",
                    describe(stage), describe(*stage.compute_site.stage)),
        "use `compute_root()` or `compute_inline()`, or store it densely");
  }
  sinks_.insert_or_assign(
      &stage, DeviceList(stage.tensor, *tensor.format, tensor.fill, shape, arena, block));
  return block;
}

Block SparseTensors::finish(const Stage& stage) {
  const bool is_output = pipeline_.program.tensor(stage.tensor).role == Role::Output;
  Block block;
  const Expr output = is_output ? address_of(stage.tensor) : Expr();
  const Expr descriptor =
      std::visit([&](const auto& sink) { return sink.finish(output, block); }, sink_of(stage));
  open(stage.tensor, descriptor, block);
  return block;
}

Block SparseTensors::convert(const Stage& stage) {
  const Tensor& tensor = pipeline_.program.tensor(stage.tensor);
  const Storage& source = memory_.storage(stage.value.symbol());
  const Symbol copy(stage.tensor.name(), Scalar::Handle);
  const Expr& original = source.sparse->descriptor();
  const Expr arena = prepare_step_.arena();
  const Expr& fill = pipeline_.program.tensor(stage.value.symbol()).fill;
  Block block = is_on_gpu_ ? convert_on_device(copy, original, *tensor.format, fill, arena)
                           : codegen::convert(copy, original, *tensor.format, arena);
  Symbol descriptor = copy;
  if (tensor.is_const) {
    const Symbol kept(stage.tensor.name() + "_descriptor", Scalar::Handle);
    block.insert(block.begin(), {Allocate{kept, {index_constant(1)}}});
    block.push_back({Store{kept, index_constant(0), address_of(copy)}});
    descriptor = Symbol(stage.tensor.name(), Scalar::Handle);
    block = {{Let{descriptor, load(prepare_step_.add(std::move(block)), index_constant(0))}}};
  }
  place(stage.tensor, Box(source.held));
  open(stage.tensor, address_of(descriptor), block);
  return block;
}

Block SparseTensors::release(const Stage& stage) {
  memory_.remove(stage.tensor);
  const bool is_made_often = stage.compute_site.stage != nullptr && !stage.is_conversion;
  return is_made_often ? Block{std::get<Assembly>(sink_of(stage)).discard()} : Block();
}

}  // namespace weft::codegen
