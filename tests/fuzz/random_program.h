// Random kernels over the whole dense language.
//
// Their results do not depend on the order of float arithmetic, so they are compared exactly.
// Float inputs are multiples of 1/2 between -4 and 4; the generator tracks how large and how fine
// each value can get, and makes it small again before an operation could round.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/fuzz/random.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// `scale * size + offset`, or a constant if there is no size.
struct Extent {
  std::string size;
  int scale = 1;
  int offset = 0;

  bool operator==(const Extent&) const = default;
};

/// Loops inside one another.
using Nest = std::vector<Extent>;

struct RandomProgram {
  std::string text;
  std::vector<std::string> sizes;
  std::vector<std::string> subscript_parameters;
  std::vector<Nest> nests;  // As deep as they get if every temporary is inlined.
  bool is_valid = false;    // For certain, as long as its sizes are open.
};

RandomProgram random_program(Random& random);

/// Extends `fixed` to all of the program's sizes, small enough for it to be quick and exact.
Sizes random_sizes(const RandomProgram& program, const Sizes& fixed, Random& random);

constexpr int max_size = 67;
constexpr int64_t max_nest_iterations = 1 << 15;

/// An input named `at_N_3` holds positions in `0..N`, and one named `ends_N_3` rising ones up to N.
constexpr const char* positions_prefix = "at_";
constexpr const char* ends_prefix = "ends_";

}  // namespace weft::fuzz
