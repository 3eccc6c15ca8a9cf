// The arguments of one case, made from its seed and sizes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <weft/runtime.h>

#include "ir/interpreter/entry.h"
#include "ir/program.h"
#include "tests/fuzz/guarded_memory.h"
#include "tests/fuzz/sparse_argument.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

enum class Floats : uint8_t {
  Exact,  // Small multiples of 1/2, and in some cases infinities and NaN.
  Rough,  // Such that the order of a sum shows in its result.
};

Guarding guarding_of(const Case& given);

/// A tensor's values depend only on the seed, its name and its shape, so they stay the same while
/// the program around it is shrunk. Inputs are read-only, and outputs start out as poison.
class CaseData {
 public:
  CaseData(const ir::Program& program, const Case& given, Floats floats);

  const ir::interpreter::Operands& operands() const { return operands_; }
  const std::vector<const void*>& packed() const { return packed_; }
  /// The outputs and `inout` parameters.
  const std::vector<ir::Symbol>& results() const { return results_; }
  std::span<const std::byte> bytes(const ir::Symbol& parameter) const;
  const weft_sparse& sparse(const ir::Symbol& parameter) const {
    return *sparse_.at(parameter)->descriptor();
  }
  bool is_intact() const;

  /// To be called after a run that succeeded: `bytes` then shows each sparse output as a dense one.
  void finish_outputs() const;
  bool has_same_structure(const CaseData& other) const;

 private:
  std::map<ir::Symbol, std::unique_ptr<GuardedBuffer>> buffers_;
  ir::interpreter::Operands operands_;
  std::map<ir::Symbol, weft_tensor> descriptors_;
  std::map<ir::Symbol, std::unique_ptr<SparseArgument>> sparse_;
  std::vector<const void*> packed_;
  std::vector<ir::Symbol> results_;
};

}  // namespace weft::fuzz
