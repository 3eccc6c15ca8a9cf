// A sparse parameter of one case. It has a dense twin, which is what is drawn and compared.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/interpreter/entry.h"
#include "runtime/io/sparse_array.h"
#include "tests/fuzz/guarded_memory.h"
#include "tests/fuzz/random.h"

namespace weft::fuzz {

class SparseArgument {
 public:
  /// An input stores a random part of `twin`, in read-only arrays against guard pages. Points the
  /// entries of `twin` here.
  SparseArgument(const ir::Tensor& tensor, ir::interpreter::Operand& twin, Random random,
                 Guarding guarding);

  const weft_sparse* descriptor() const { return &descriptor_; }
  /// The points that it stores, in the order in which it does.
  const std::vector<int64_t>& structure() const { return entries_.coordinates; }

  /// Copies an output to its twin, after the interpreter or a compiled kernel has made it, and
  /// releases it. Throws a `Failure` if it is not well formed.
  void finish_output();

 private:
  void guard_arrays(Guarding guarding);
  void require_declared_type() const;

  const ir::Tensor& tensor_;
  const ir::interpreter::Operand& twin_;
  io::Entries entries_;
  std::optional<io::SparseArray> input_;
  std::vector<std::unique_ptr<GuardedBuffer>> arrays_;
  weft_sparse descriptor_{};
};

}  // namespace weft::fuzz
