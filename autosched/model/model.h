// All that a decision about one planned pipeline rests on.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "autosched/base/request.h"
#include "autosched/model/estimates.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// The request's estimates, and those of the `estimate` directives in `written`.
Assumptions assumptions_of(const Request& request, const schedule::Schedule& written);
Assumptions assumptions_of(const std::map<std::string, int64_t>& estimates,
                           const schedule::Schedule& written);

class Model {
 public:
  /// Keeps references to the request and the pipeline. `variant` tells apart the keys of decisions
  /// that are made again under a `specialize`.
  Model(const Request& request, const schedule::Pipeline& pipeline, const Assumptions& assumptions,
        std::string variant = {})
      : request(request),
        pipeline(pipeline),
        sizes(request.program, assumptions),
        machine(request.target),
        estimates(pipeline, sizes, machine),
        variant_(std::move(variant)) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  /// 0, unless a tuner wants another of that many options.
  size_t pick_rank(const schedule::Stage& stage, const std::string& what, size_t options) const {
    return request.choices.pick(stage.name + "/" + what + variant_, options);
  }

  /// The first of `ranked`, unless a tuner says otherwise.
  template <typename Option>
  Option pick(const schedule::Stage& stage, const std::string& what,
              const std::vector<Option>& ranked) const {
    return ranked[pick_rank(stage, what, ranked.size())];
  }

  /// `preferred`. A tuner may say otherwise if the decision `is_close`.
  bool decide(const schedule::Stage& stage, const std::string& what, bool preferred,
              bool is_close) const {
    return is_close ? pick<int>(stage, what, {preferred, !preferred}) != 0 : preferred;
  }

  const Request& request;
  const schedule::Pipeline& pipeline;
  const Sizes sizes;
  const Machine machine;
  const Estimates estimates;

 private:
  std::string variant_;
};

}  // namespace weft::autosched
