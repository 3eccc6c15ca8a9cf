// Builds a chain of directives as a person would have written it.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <variant>
#include <vector>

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
  /// A string is a word, a loop, a tensor or a stage such as `y.reduction(0)`.
  using Argument = std::variant<std::string, int64_t, Function>;

  explicit ChainWriter(const schedule::Stage& stage);

  ChainWriter& add(const std::string& directive, const std::vector<Argument>& arguments = {});

  /// Sets the line that is printed above the chain.
  ChainWriter& because(std::string reason);

  /// A name that none of the stage's loops has, made from `wanted`.
  std::string fresh_loop(std::string wanted);

  /// Does nothing if no directive was added.
  void append_to(schedule::Schedule& schedule) const;

 private:
  schedule::Chain chain_;
  size_t selectors_;
  std::set<std::string> loops_;
};

}  // namespace weft::autosched
