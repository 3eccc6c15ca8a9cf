// Computes elements on demand, in chains of any length, on a call stack of bounded depth.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/interpreter/evaluator.h"
#include "ir/program.h"

namespace weft::ir::interpreter {

/// Computes one element of a definition at a time.
class Formula {
 public:
  Formula(const Definition& definition, Evaluator& evaluator);
  Element at(Point point);
  const Definition& definition() const { return definition_; }

 private:
  const Definition& definition_;
  std::vector<Value*> indices_;
  Term& value_;
};

enum class Progress : uint8_t { Untouched, Begun, Known };

/// Where a lazy tensor keeps one element.
struct Slot {
  Value* value;
  Progress* progress;
};

/// The elements that are begun, each of which needs the next.
///
/// An element is computed inside the read that needs it, until the call stack has grown by a fixed
/// amount. The evaluation is then interrupted, and the begun elements are taken up from the last.
/// One that is taken up waits for its own reads while the stack has room, so that it is not
/// started over for each term of a reduction.
class Agenda {
 public:
  explicit Agenda(Evaluator& evaluator) : is_interrupted_(evaluator.is_interrupted()) {}

  /// Fills `slot`, unless it interrupts the evaluation. Throws an `Error` at `reader` if the
  /// element is begun, and so needs itself.
  void demand(Formula& formula, Point point, Slot slot, const Location& reader);

 private:
  struct Task {
    Formula* formula;
    Slot slot;
    size_t first_coordinate;
  };

  Point point_of(const Task& task) const;
  /// Of the stack, in operators, while the last task is computed.
  int depth_with_last() const;
  void attempt_last(bool waits);
  void finish_last();
  [[noreturn]] void refuse_cycle(Slot slot, const Location& reader) const;

  std::vector<Task> tasks_;
  std::vector<int64_t> coordinates_;
  bool& is_interrupted_;
  bool reader_waits_ = true;
  int depth_ = 0;
  int ceiling_ = 0;
};

}  // namespace weft::ir::interpreter
