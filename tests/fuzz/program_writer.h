// The state behind `random_program`. It works from the outputs down, and makes an input or a
// temporary at the moment that something wants to read one, so all are used and shapes agree.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/type.h"
#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

/// The finite values of a float are multiples of `2^-fineness`, and at most `bound` in size.
struct Spread {
  double bound = 4;
  int fineness = 1;
};

struct Term {
  std::string text;  // Safe to use as an operand.
  Spread spread;
};

struct Index {
  std::string name;
  Extent extent;
  bool is_inside = true;  // Else it strays a little outside `0..extent`.
  bool is_bare = false;   // Its range is to follow from what it indexes.
  bool has_range = false;
};

enum class TensorKind : uint8_t { Declared, Function, Padded };

struct TensorInfo {
  std::string name;
  ir::Scalar type = ir::Scalar::F32;
  std::vector<Extent> shape;  // Of a Function, where it is meant to be read.
  TensorKind kind = TensorKind::Declared;
  Spread spread;
  Nest cost;              // The deepest loops of one element.
  bool is_total = false;  // It can be read anywhere.
  bool is_const = false;
};

/// What surrounds the expression being written.
struct Scope {
  std::vector<Index> indices;
  size_t own_indices = 0;  // The first ones, which are the statement's.
  int conditions = 0;
  Nest cost;
  bool is_total = true;
  bool is_const = false;  // It may read only what the prepare step can.
};

std::string to_string(const Extent& extent);

class ProgramWriter {
 public:
  explicit ProgramWriter(Random& random);
  RandomProgram write();

 private:
  // program_writer.cpp: parameters and statements.
  ir::Scalar any_type();
  Extent any_extent();
  std::vector<Extent> any_shape();
  std::string fresh_name(const std::string& prefix);
  std::string fresh_index();
  TensorInfo& add_input(const std::string& name, ir::Scalar type, const std::vector<Extent>& shape);
  TensorInfo& add_temporary(ir::Scalar type, const std::vector<Extent>& shape);
  TensorInfo& add_view(const TensorInfo& source);
  std::string subscript_parameter();
  void add_result();
  void define(TensorInfo& tensor, bool will_be_updated);
  void add_updates(const TensorInfo& tensor);
  std::string update(const TensorInfo& tensor);
  std::string for_block(const TensorInfo& tensor);
  void note_nest(const Nest& inner);

  // program_writer_terms.cpp: expressions.
  Term term(ir::Scalar type, int depth);
  Term leaf(ir::Scalar type);
  Term literal(ir::Scalar type);
  Term bool_term(int depth);
  Term integer_term(ir::Scalar type, int depth);
  Term float_term(ir::Scalar type, int depth);
  Term second_operand(ir::Scalar type, int depth);
  Term combined(ir::Scalar type, const std::string& op, Term a, Term b);
  Term inexact_term(ir::Scalar type, int depth);
  Term conditional(ir::Scalar type, int depth);
  Term converted(ir::Scalar from, ir::Scalar to, const Term& value);
  Term tamed(ir::Scalar type, const Term& value);
  Term fitted(ir::Scalar type, const Term& value, Spread limit);
  Term reduction(ir::Scalar type, int depth);
  std::string bind_index();
  Term anchored(ir::Scalar type, const Term& value, size_t first_index);

  // program_writer_accesses.cpp: reads and subscripts.
  Term read(ir::Scalar type);
  Term read(const TensorInfo& tensor, ir::Scalar type);
  const TensorInfo& new_tensor(ir::Scalar type);
  const TensorInfo* fitting_tensor(ir::Scalar type);
  std::vector<Extent> shape_from_scope();
  std::vector<std::string> subscripts(const TensorInfo& tensor, std::vector<std::string>& guards);
  std::optional<std::string> affine_subscript(const TensorInfo& tensor, const Extent& extent,
                                              std::set<std::string>& used);
  std::string stray_subscript(bool may_be_wild);
  std::string gathered_subscript(const Extent& extent);
  std::string alone(Index& index, const TensorInfo& tensor, const Extent& extent);

  Random& random_;
  RandomProgram program_;
  ir::Scalar main_type_;
  int variety_;  // The percent chance of the rarer features, which differs between programs.
  int temporaries_left_;
  int reductions_left_;
  int names_ = 0;
  int indices_ = 0;
  Scope scope_;
  std::deque<TensorInfo> tensors_;  // Those that can be read.
  std::set<std::string> bound_sizes_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<std::string> statements_;
};

}  // namespace weft::fuzz
