// The decisions of a scheduler that a tuner may overrule.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace weft::autosched {

/// A scheduler ranks the options of each decision by its model, and asks which one to take.
class Choices {
 public:
  /// By key, the rank to take. A decision that is not listed takes the model's pick, rank 0.
  using Overrides = std::map<std::string, size_t>;

  struct Decision {
    std::string key;  // Such as `y/register tile`. The same on every run.
    size_t options = 1;
  };

  Choices() = default;
  explicit Choices(Overrides overrides) : overrides_(std::move(overrides)) {}

  /// A rank below `options`, which is at least 1.
  size_t pick(const std::string& key, size_t options);

  template <typename Option>
  Option pick(const std::string& key, const std::vector<Option>& ranked) {
    return ranked[pick(key, ranked.size())];
  }

  /// Those that were made with more than one option, in order.
  const std::vector<Decision>& decisions() const { return decisions_; }

 private:
  Overrides overrides_;
  std::vector<Decision> decisions_;
};

}  // namespace weft::autosched
