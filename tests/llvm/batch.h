// Many small pieces of loop IR, compiled as one module and run on any target.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/interpreter/value.h"
#include "ir/loop.h"

namespace weft::codegen::test {

using ir::interpreter::Value;
using Values = std::vector<Value>;

ir::Expr index(int64_t value);
/// `lanes` indices from `base` on; `base` itself for one lane.
ir::Expr indices(const ir::Expr& base, int lanes, int64_t stride = 1);

class Batch {
 public:
  /// A buffer for the next piece. When run in this process, a guard page follows its end.
  ir::Symbol array(ir::Scalar type, const Values& values);
  void add(const ir::Block& piece);

  /// Adds a piece that maps two arrays through `formulas`, `lanes` elements at a time.
  /// Gives an output for each formula, which may be longer than the inputs.
  using Formulas = std::function<std::vector<ir::Expr>(const ir::Expr& a, const ir::Expr& b)>;
  std::vector<ir::Symbol> map(ir::Type type, Values a, Values b, const Formulas& formulas);

  /// Checks that the code needs no library, and runs it. False if there is no way to run it.
  bool run(const std::string& target);
  Values contents(const ir::Symbol& array) const;

 private:
  ir::Module module() const;
  void run_here(const std::string& target);
  void run_emulated(const std::string& object);

  ir::Symbol table_{"arrays", ir::Scalar::Handle};
  std::map<ir::Symbol, std::string> bytes_;  // In order of creation.
  ir::Block declarations_;
  std::vector<ir::Function> pieces_;
};

/// Tests that are repeated for each target.
class OnEachTarget : public testing::TestWithParam<std::string> {};

#define RUN_OR_SKIP(batch)                                                          \
  if (!(batch).run(GetParam())) {                                                   \
    GTEST_SKIP() << "compiled, but nothing on this machine can run " << GetParam(); \
  }

}  // namespace weft::codegen::test
