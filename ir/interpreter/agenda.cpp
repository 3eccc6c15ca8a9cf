#include "ir/interpreter/agenda.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "ir/interpreter/entry.h"
#include "ir/limits.h"

namespace weft::ir::interpreter {
namespace {

// In operators.
constexpr int deepest_run = 512;
constexpr int deepest_wait = 1024;

constexpr std::ptrdiff_t longest_cycle_shown = 8;

}  // namespace

Formula::Formula(const Definition& definition, Evaluator& evaluator)
    : definition_(definition), value_(evaluator.resolve(definition.value)) {
  for (const Symbol& index : definition.indices) {
    indices_.push_back(&evaluator.index(index));
  }
}

Element Formula::at(Point point) {
  // The reader may be using the same indices.
  std::array<Value, max_rank> shadowed;
  for (size_t dimension = 0; dimension < indices_.size(); ++dimension) {
    shadowed[dimension] = std::exchange(*indices_[dimension], point[dimension]);
  }
  const Value value = evaluate(value_);
  for (size_t dimension = 0; dimension < indices_.size(); ++dimension) {
    *indices_[dimension] = shadowed[dimension];
  }
  return {value, value_.origin};
}

void Agenda::demand(Formula& formula, Point point, Slot slot, const Location& reader) {
  if (std::exchange(*slot.progress, Progress::Begun) == Progress::Begun) {
    refuse_cycle(slot, reader);
  }
  tasks_.push_back({&formula, slot, coordinates_.size()});
  coordinates_.insert(coordinates_.end(), point.begin(), point.end());
  if (reader_waits_) {
    finish_last();
  } else if (depth_with_last() <= ceiling_) {
    attempt_last(false);
  } else {
    is_interrupted_ = true;
  }
}

Point Agenda::point_of(const Task& task) const {
  return {coordinates_.data() + task.first_coordinate, task.formula->definition().indices.size()};
}

int Agenda::depth_with_last() const {
  return depth_ + static_cast<int>(tasks_.back().formula->definition().value->depth);
}

void Agenda::attempt_last(bool waits) {
  const Task task = tasks_.back();
  const int outer_depth = std::exchange(depth_, depth_with_last());
  const bool outer_waits = std::exchange(reader_waits_, waits);
  *task.slot.value = task.formula->at(point_of(task)).value;
  reader_waits_ = outer_waits;
  depth_ = outer_depth;
  if (!is_interrupted_) {
    *task.slot.progress = Progress::Known;
    coordinates_.resize(task.first_coordinate);
    tasks_.pop_back();
  }
}

void Agenda::finish_last() {
  const size_t others = tasks_.size() - 1;
  const int outer_ceiling = std::exchange(ceiling_, depth_ + deepest_run);
  attempt_last(false);
  while (tasks_.size() > others) {
    is_interrupted_ = false;
    attempt_last(depth_with_last() <= deepest_wait);
  }
  ceiling_ = outer_ceiling;
}

void Agenda::refuse_cycle(Slot slot, const Location& reader) const {
  const auto describe = [&](const Task& task) {
    const Point point = point_of(task);
    return fmt::format("`{}{}`", task.formula->definition().tensor.name(),
                       point.empty() ? "" : to_string(Shape(point.begin(), point.end())));
  };
  const auto first =
      std::ranges::find_if(tasks_, [&](const Task& task) { return task.slot.value == slot.value; });
  std::string cycle;
  for (auto task = first; task != tasks_.end() && task - first <= longest_cycle_shown; ++task) {
    cycle += (task - first < longest_cycle_shown ? describe(*task) : "...") + " needs ";
  }
  throw Error(reader, fmt::format("{0} depends on itself: {1}{0}", describe(*first), cycle),
              "correct the data, or end the chain with a condition");
}

}  // namespace weft::ir::interpreter
