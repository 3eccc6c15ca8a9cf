// How a trial ended.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace weft::fuzz {

struct Outcome {
  /// Empty if all went well. It names the kind of failure and none of its particulars, so a smaller
  /// trial with the same symptom most likely shows the same fault.
  std::string symptom;
  std::string details;

  bool is_rejected = false;  // The program or the schedule is not valid, so nothing was compared.
  int computed = 0;          // Cases that gave at least one element, and the same ones.
  int refused = 0;           // Cases that both sides refused.

  std::string trial;  // As text: the last one that was begun.

  bool is_regrouped = false;  // Its complete schedule flattens, expands or factors a reduction.
};

/// A fault in the compiler, thrown by whatever notices it.
class Failure : public std::runtime_error {
 public:
  Failure(std::string symptom, const std::string& details)
      : std::runtime_error(details), symptom_(std::move(symptom)) {}

  const std::string& symptom() const { return symptom_; }

 private:
  std::string symptom_;
};

}  // namespace weft::fuzz
