// One call of a kernel, with memory for all its parameters.
#pragma once

#include <map>
#include <vector>

#include "ir/interpreter/entry.h"
#include "ir/program.h"
#include "runtime/io/array.h"
#include "tools/arguments.h"

namespace weft::tools {

/// The outputs and the `inout` parameters.
std::vector<ir::Symbol> results_of(const ir::Program& program);

class Call {
 public:
  /// Checks the inputs against `program`, and allocates the outputs. Every scalar has its value.
  Call(ir::Program program, Arguments arguments);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The program for any size, with indices that are wide enough for this call.
  const ir::Program& generic() const { return program_; }
  /// The same with its sizes and integer scalars fixed at the values of this call.
  ir::Program specialized() const;

  const io::Array& array(const ir::Symbol& parameter) const { return arrays_.at(parameter); }
  io::Array& array(const ir::Symbol& parameter) { return arrays_.at(parameter); }
  io::Entries entries(const ir::Symbol& sparse) const { return sparse_.at(sparse).entries(); }

  std::map<ir::Symbol, io::SparseArray> sparse_inputs() const;

  /// Every size and scalar.
  const ir::interpreter::Bindings& bindings() const { return bindings_; }

  /// Computes the results with the reference interpreter.
  void interpret();
  /// The parameters as compiled code takes them.
  const std::vector<const void*>& packed() const { return packed_; }

 private:
  void take_inputs(const ir::interpreter::Bindings& values);
  void bind_sizes(const ir::interpreter::Bindings& given);
  void widen_indices();
  void allocate_outputs();
  ir::interpreter::Operands operands();

  ir::Program program_;
  ir::interpreter::Bindings bindings_;
  std::map<ir::Symbol, io::Array> arrays_;
  std::map<ir::Symbol, io::SparseArray> sparse_;
  std::map<ir::Symbol, weft_tensor> descriptors_;
  std::vector<const void*> packed_;
};

}  // namespace weft::tools
