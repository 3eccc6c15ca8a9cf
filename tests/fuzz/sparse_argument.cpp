#include "tests/fuzz/sparse_argument.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "ir/interpreter/host_types.h"
#include "tests/fuzz/outcome.h"

namespace weft::fuzz {
namespace {

namespace interpreter = ir::interpreter;
using interpreter::Shape;

/// Some tensors are empty or full, and some have empty slices and full ones among the rest.
io::Entries random_part(const ir::Tensor& tensor, const interpreter::Operand& whole,
                        Random& random) {
  const int density = random.pick({0, 3, 10, 10, 25, 25, 25, 50, 50, 85, 100});
  const size_t sliced = random.below(whole.shape.size());
  std::vector<int> densities(whole.shape[sliced], density);
  if (random.percent(50)) {
    std::ranges::generate(densities, [&] { return random.pick({0, 0, density, density, 100}); });
  }
  io::Entries entries{.shape = whole.shape};
  std::vector<int64_t> positions;
  Shape point(whole.shape.size());
  const int64_t count = interpreter::count_elements(tensor, whole.shape);
  for (int64_t position = 0; position < count; ++position) {
    int64_t rest = position;
    for (size_t dimension = point.size(); dimension-- > 0; rest /= whole.shape[dimension]) {
      point[dimension] = rest % whole.shape[dimension];
    }
    if (random.percent(densities[point[sliced]])) {
      entries.coordinates.insert(entries.coordinates.end(), point.begin(), point.end());
      positions.push_back(position);
    }
  }
  const ir::Type type = tensor.symbol.type();
  entries.values = io::Array(interpreter::dtype_for(type), {std::ssize(positions)});
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    interpreter::store(type, interpreter::load(type, whole.data, positions[entry]),
                       entries.values.data(), entry);
  }
  return entries;
}

int64_t extent_of(const weft_sparse& tensor, const weft_level& level) {
  const int64_t whole = tensor.shape[level.dimension];
  if (level.part == WEFT_WHOLE) {
    return whole;
  }
  return level.part == WEFT_BLOCK ? (whole + level.block - 1) / level.block : level.block;
}

/// Checked here as well, since the runtime both builds and validates an output.
void require_order(const ir::Format& format, const io::Entries& entries) {
  Shape previous;
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    Shape path;
    for (const ir::LevelFormat& level : format.levels) {
      const int64_t index = entries.point(entry)[level.dimension];
      path.push_back(level.part == ir::IndexPart::WithinBlock ? index % level.block
                                                              : index / level.block);
    }
    if (path <= previous) {
      throw Failure("a sparse output out of order", "at " + io::bracketed(entries.point(entry)));
    }
    previous = std::move(path);
  }
}

}  // namespace

SparseArgument::SparseArgument(const ir::Tensor& tensor, interpreter::Operand& twin, Random random,
                               Guarding guarding)
    : tensor_(tensor), twin_(twin) {
  twin.entries = &entries_;
  if (tensor.role == ir::Role::Input) {
    input_.emplace(interpreter::sparse_type_of(tensor), random_part(tensor, twin, random));
    entries_ = input_->entries();
    descriptor_ = *input_->descriptor();
    descriptor_.owner = nullptr;
    guard_arrays(guarding);
  }
}

void SparseArgument::guard_arrays(Guarding guarding) {
  const auto guard = [&]<class Element>(const Element*& array, int64_t count, int bytes) {
    if (array == nullptr) {
      return;
    }
    auto& copy =
        arrays_.emplace_back(std::make_unique<GuardedBuffer>(count * bytes, bytes, guarding));
    std::memcpy(copy->bytes().data(), array, copy->bytes().size());
    copy->forbid_writes();
    array = reinterpret_cast<const Element*>(copy->bytes().data());
  };
  const int index_bytes = descriptor_.index_bits / 8;
  int64_t positions = 1;
  for (weft_level& level : std::span(descriptor_.levels, descriptor_.level_count)) {
    if (level.kind == WEFT_COMPRESSED || level.kind == WEFT_HASH) {
      guard(level.starts, positions + 1, index_bytes);
      positions = level.count;
    } else if (level.kind != WEFT_SINGLETON) {
      positions *= extent_of(descriptor_, level);
    }
    if (level.kind == WEFT_BITMAP) {
      guard(level.present, positions, 1);
    } else if (level.kind != WEFT_DENSE) {
      guard(level.coordinates, positions, index_bytes);
    }
  }
  guard(descriptor_.values, positions, tensor_.symbol.type().bytes());
}

void SparseArgument::require_declared_type() const {
  ir::Format found{.index_type = descriptor_.index_bits == 64 ? ir::Scalar::I64 : ir::Scalar::I32};
  for (const weft_level& level : std::span(descriptor_.levels, descriptor_.level_count)) {
    found.levels.push_back({static_cast<ir::LevelKind>(level.kind), level.dimension,
                            static_cast<ir::IndexPart>(level.part),
                            level.part == WEFT_WHOLE ? 1 : level.block});
  }
  if (found != tensor_.format || entries_.shape != twin_.shape ||
      descriptor_.dtype != interpreter::dtype_for(tensor_.symbol.type())) {
    throw Failure("a sparse output of another type",
                  fmt::format("`{}` is {} as {}", tensor_.symbol.name(),
                              io::bracketed(entries_.shape), ir::encoded(found)));
  }
  require_order(found, entries_);
}

void SparseArgument::finish_output() {
  if (tensor_.role != ir::Role::Output) {
    return;
  }
  const bool is_interpreted = !entries_.shape.empty();
  if (!is_interpreted) {
    try {
      entries_ = io::entries_of(descriptor_);
    } catch (const Error& error) {
      throw Failure("a malformed sparse output", tensor_.symbol.name() + ": " + error.what());
    }
    require_declared_type();
    weft_sparse_release(&descriptor_);
  }
  const io::Array dense = io::to_array(entries_, interpreter::number_of(tensor_.fill));
  std::copy_n(dense.data(), dense.bytes(), static_cast<std::byte*>(twin_.data));
}

}  // namespace weft::fuzz
