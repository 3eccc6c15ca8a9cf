// Builds a chain of directives as a person would have written it.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <utility>
#include "schedule/schedule.h"
#include "schedule/stage.h"

namespace weft::autosched {

class ChainWriter {
 public:
  /// Such as `order(1, 0)`.
  struct Function {
    std::string name;
    std::vector<int64_t> numbers;
  };
  /// `scale * index + offset`, or with no index just the offset.
  struct Subscript {
    std::string index;
    int64_t offset = 0;
    int64_t scale = 1;
  };
  /// Such as `x[n + 1, 0]`.
  struct Element {
    std::string tensor;
    std::vector<Subscript> subscripts;
  };
  /// A string is a word, a loop, a tensor or a stage such as `y.reduction(0)`.
  using Argument = std::variant<std::string, int64_t, Function, Element>;

  explicit ChainWriter(const schedule::Stage& stage);

  ChainWriter& add(const std::string& directive, const std::vector<Argument>& arguments = {});

  /// Sets the line that is printed above the chain.
  ChainWriter& because(std::string reason);

  /// A name that none of the stage's loops has, made from `wanted` by adding `filler`.
  std::string fresh_loop(std::string wanted, const std::string& filler = "_");

  bool is_empty() const { return chain_.directives.size() == selectors_; }

  /// Does nothing if no directive was added.
  void append_to(schedule::Schedule& schedule) const;

 private:
  schedule::Chain chain_;
  size_t selectors_;
  std::set<std::string> loops_;
};

/// Pieces of the syntax of a directive's arguments, or of the condition of a `specialize`.
syntax::Expr number(int64_t value);
syntax::Expr name_of(const std::string& text, const ir::Location& location);
syntax::Expr operation(ir::Op op, const syntax::Expr& a, const syntax::Expr& b);

}  // namespace weft::autosched
