// What entry points do with sparse arguments, before and after the kernel runs.
#include <algorithm>
#include <bit>
#include <cinttypes>

#include <utility>
#include "runtime/dtype.h"
#include "runtime/error.h"
#include "runtime/gpu/call.h"
#include "runtime/sparse/arena.h"
#include "runtime/sparse/checks.h"

namespace weft::runtime {
namespace {

bool is_same_level(const weft_level& a, const weft_level& b) {
  return a.kind == b.kind && a.dimension == b.dimension && a.part == b.part &&
         (a.part == WEFT_WHOLE || a.block == b.block);
}

int32_t check_against_declaration(const weft_sparse& given, const weft_sparse& declared) {
  if (given.dtype != declared.dtype) {
    return fail(WEFT_BAD_ARGUMENT, "has type %s, but is declared as %s", name_of(given.dtype),
                name_of(declared.dtype));
  }
  if (given.ndim != declared.ndim) {
    return fail(WEFT_BAD_ARGUMENT, "has rank %d, but is declared with rank %d", given.ndim,
                declared.ndim);
  }
  if (!std::ranges::equal(levels_of(given), levels_of(declared), is_same_level)) {
    return fail(WEFT_BAD_ARGUMENT, "is stored as %s, but is declared as %s",
                describe_format(given).data(), describe_format(declared).data());
  }
  return WEFT_OK;
}

/// `tensor` holds the declaration, and then becomes a copy of `given` with the counts filled in.
int32_t check_input(const weft_sparse* given, weft_sparse& tensor, weft_device_type device) {
  const int index_bits = tensor.index_bits;
  int32_t status = given == nullptr ? fail(WEFT_BAD_ARGUMENT, "is a null pointer") : WEFT_OK;
  status = status != WEFT_OK ? status : check_format(*given);
  status = status != WEFT_OK ? status : check_device(device_of(*given), device);
  status = status != WEFT_OK ? status : check_against_declaration(*given, tensor);
  if (status != WEFT_OK) {
    return status;
  }
  tensor = *given;
  tensor.owner = nullptr;
  status = check_arrays(tensor);
  return status != WEFT_OK ? status : check_index_width(tensor, index_bits);
}

bool change_index_width(weft_sparse& tensor, int index_bits) {
  auto* storage = create<Storage>();
  tensor.owner = storage;
  const int old_bits = std::exchange(tensor.index_bits, index_bits);
  return storage != nullptr && all_index_arrays(tensor, [&](const void*& array, int64_t count) {
           void* copy = storage->add<char>(count * (index_bits / 8));
           if (copy != nullptr) {
             copy_indices(copy, index_bits, array, old_bits, count);
             array = copy;
           }
           return copy != nullptr;
         });
}

/// They are those of the root, or of a level with no parents, which reads only the first.
void supply_missing_starts(SparseArgument& argument) {
  weft_sparse& tensor = argument.tensor;
  argument.narrow_root = {0, static_cast<int32_t>(tensor.levels[0].count)};
  argument.wide_root = {0, tensor.levels[0].count};
  for (weft_level& level : std::span(tensor.levels, tensor.level_count)) {
    if (has_segments(level) && level.starts == nullptr) {
      level.starts = tensor.index_bits == 32 ? static_cast<const void*>(&argument.narrow_root)
                                             : &argument.wide_root;
    }
  }
}

int32_t check_destination(weft_rt_arena& arena, const weft_sparse* destination, int rank) {
  if (destination == nullptr) {
    return fail(WEFT_BAD_ARGUMENT, "is a null pointer");
  }
  const auto shares = [&](const SparseArgument& other) { return other.destination == destination; };
  if (const SparseArgument* other = arena.arguments.find(shares)) {
    return fail(WEFT_BAD_ARGUMENT, "has the same descriptor as `%s`; give it one of its own",
                other->name);
  }
  if (destination->owner != nullptr) {
    return WEFT_OK;
  }
  if (destination->values != nullptr) {
    return fail(WEFT_BAD_ARGUMENT,
                "points at arrays of the caller's, but the kernel allocates those of a sparse "
                "output; pass a descriptor of zeros");
  }
  if (destination->ndim != 0 && destination->ndim != rank) {
    return fail(WEFT_BAD_ARGUMENT, "has rank %d, but is declared with rank %d", destination->ndim,
                rank);
  }
  return WEFT_OK;
}

int32_t check_output_shape(const SparseArgument& argument) {
  const weft_sparse& given = *argument.destination;
  for (int dimension = 0; given.owner == nullptr && dimension < given.ndim; ++dimension) {
    if (given.shape[dimension] != argument.tensor.shape[dimension]) {
      return fail(WEFT_BAD_SHAPE, "has extent %" PRId64 " in dimension %d, but must have %" PRId64,
                  given.shape[dimension], dimension, argument.tensor.shape[dimension]);
    }
  }
  return check_index_width(argument.tensor, argument.tensor.index_bits);
}

int32_t accept_input(SparseArgument& argument, const weft_sparse* given, weft_rt_operand& operand,
                     weft_device_type device) {
  weft_sparse& tensor = argument.tensor;
  if (const int32_t status = check_input(given, tensor, device)) {
    return name_operand(status, operand);
  }
  operand.device = device_of(tensor);
  if (device == WEFT_CPU) {
    if (tensor.index_bits != argument.index_bits &&
        !change_index_width(tensor, argument.index_bits)) {
      return WEFT_OUT_OF_MEMORY;
    }
    supply_missing_starts(argument);
  }
  if (const int64_t bytes = levels_of(tensor).back().count * (tensor.dtype.bits / 8); bytes > 0) {
    operand.low = reinterpret_cast<uintptr_t>(tensor.values);
    operand.high = operand.low + bytes;
  }
  return WEFT_OK;
}

int32_t accept(weft_rt_operand& operand, weft_sparse* tensor, const char* place, const char* name,
               uint32_t dtype, int32_t rank, int32_t access, weft_rt_arena& arena,
               const char* format, int32_t index_bits, weft_device_type device) {
  SparseArgument* argument = arena.arguments.add();
  if (argument == nullptr) {
    return WEFT_OUT_OF_MEMORY;
  }
  argument->name = name;
  argument->tensor.dtype = std::bit_cast<weft_dtype>(dtype);
  argument->tensor.index_bits = argument->index_bits = index_bits;
  parse_format(format, argument->tensor);

  char* own = reinterpret_cast<char*>(&argument->tensor);
  operand = {.data = own,
             .shape = argument->tensor.shape,
             .origin = own,
             .place = place,
             .name = name,
             .rank = rank,
             .access = WEFT_RT_READ};  // An output's arrays are new, so they overlap nothing.
  if (access == WEFT_RT_READ) {
    return accept_input(*argument, tensor, operand, device);
  }
  const int32_t status = check_destination(arena, tensor, rank);
  argument->destination = tensor;
  if (status == WEFT_OK && tensor->owner == nullptr && tensor->device.device_type != 0) {
    operand.device = tensor->device;
    return name_operand(check_device(tensor->device, device), operand);
  }
  return name_operand(status, operand);
}

}  // namespace
}  // namespace weft::runtime

weft_rt_arena::~weft_rt_arena() {
  weft::runtime::destroy(gpu);
}

int32_t weft_rt_open_arena(weft_rt_arena** arena) {
  *arena = weft::runtime::create<weft_rt_arena>();
  return *arena == nullptr ? WEFT_OUT_OF_MEMORY : WEFT_OK;
}

int32_t weft_rt_close_arena(weft_rt_arena* arena, int32_t status) {
  if (arena != nullptr && arena->gpu != nullptr) {
    status = arena->gpu->end(status, false);
  }
  if (arena != nullptr && status == WEFT_OK) {
    arena->arguments.for_each([](weft::runtime::SparseArgument& argument) {
      if (argument.destination != nullptr) {
        weft_sparse_release(argument.destination);
        *argument.destination = argument.tensor;
        argument.tensor.owner = nullptr;
      }
    });
  }
  weft::runtime::destroy(arena);
  return status;
}

int32_t weft_rt_accept_sparse(weft_rt_operand* operands, int32_t position, weft_sparse* tensor,
                              const char* place, const char* name, uint32_t dtype, int32_t rank,
                              int32_t access, weft_rt_arena* arena, const char* format,
                              int32_t index_bits) {
  return weft::runtime::accept(operands[position], tensor, place, name, dtype, rank, access, *arena,
                               format, index_bits, WEFT_CPU);
}

int32_t weft_rt_accept_sparse_on_gpu(weft_rt_operand* operands, int32_t position,
                                     weft_sparse* tensor, const char* place, const char* name,
                                     uint32_t dtype, int32_t rank, int32_t access,
                                     weft_rt_arena* arena, const char* format, int32_t index_bits) {
  return weft::runtime::accept(operands[position], tensor, place, name, dtype, rank, access, *arena,
                               format, index_bits, WEFT_CUDA);
}

int32_t weft_rt_check_result(const weft_rt_operand* operands, int32_t position) {
  using namespace weft::runtime;
  const weft_rt_operand& operand = operands[position];
  return name_operand(check_output_shape(*reinterpret_cast<SparseArgument*>(operand.data)),
                      operand);
}
