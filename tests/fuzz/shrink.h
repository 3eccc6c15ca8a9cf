// Makes a failing trial small.
#pragma once

#include <functional>

#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// Takes small steps, each of which drops or simplifies one thing, and keeps those after which the
/// trial `still_fails`, until none does. Many of the steps give a trial that is not even valid.
Trial shrink(Trial trial, const std::function<bool(const Trial&)>& still_fails);

}  // namespace weft::fuzz
