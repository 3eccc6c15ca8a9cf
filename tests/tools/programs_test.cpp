// The example programs that lie beside WEFT_DATA, compiled and compared with the interpreter.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

struct Input {
  std::string name;
  std::vector<int64_t> shape;
  int least = -1;
  int most = 1;
  bool is_whole = false;
  bool is_sorted = false;
  double density = 1;
};

Input sparse(const char* name, std::vector<int64_t> shape) {
  return {.name = name, .shape = std::move(shape), .density = 0.15};
}

struct Example {
  std::string name;
  std::vector<Input> inputs;
  std::string output;
  double tolerance = 0;
  std::string scalars;
};

void PrintTo(const Example& example, std::ostream* stream) {
  *stream << example.name;
}

// The sizes are no multiples of a vector, so that the tails run too.
const std::vector<Example> examples = {
    {"rmsnorm", {{"x", {37, 133}}, {"w", {133}}}, "y", 1e-5},
    {"softmax", {{"x", {37, 133}, -8, 8}}, "y", 1e-6},
    {"matmul", {{"a", {45, 67}}, {"b", {67, 83}}}, "c", 1e-4},
    {"blur", {{"img", {41, 75}, 0, 65535, true}}, "out"},
    {"histogram", {{"img", {41, 75}, 0, 255, true}}, "count"},
    {"embedding_bag",
     {{"table", {50, 37}}, {"ids", {90}, 0, 49, true}, {"offsets", {21}, 0, 90, true, true}},
     "y",
     1e-5},
    {"attention", {{"q", {3, 21, 19}}, {"k", {3, 21, 19}}, {"v", {3, 21, 19}}}, "o", 1e-5},
    {"conv2d", {{"x", {2, 9, 11, 5}}, {"f", {3, 3, 5, 19}}, {"bias", {19}}}, "y", 1e-4},
    // Fusing a product and a sum may move a value across a rounding step.
    {"qlinear",
     {{"a", {13, 67}, 0, 255, true},
      {"b", {67, 35}, -128, 127, true},
      {"b_zero", {35}, -5, 5, true},
      {"b_scale", {35}, 0, 1},
      {"bias", {35}}},
     "c",
     1,
     "a_zero=128 a_scale=0.001 c_zero=10 c_scale=0.25"},
    {"spmv", {sparse("A", {45, 67}), {"x", {67}}}, "y", 1e-12},
    {"sparse_merge", {sparse("A", {45, 67}), sparse("B", {45, 67}), sparse("C", {45, 67})}, "D"},
    {"spgemm", {sparse("A", {45, 23}), sparse("B", {23, 67})}, "C", 1e-12},
    {"sddmm", {sparse("S", {45, 67}), {"u", {45, 19}}, {"v", {67, 19}}}, "P", 1e-5},
    {"mttkrp", {sparse("X", {13, 11, 17}), {"b", {11, 19}}, {"c", {17, 19}}}, "a", 1e-5},
    {"triangles", {{"A", {67, 67}, 0, 1, true, false, 0.5}}, "count"},
    {"gcn", {sparse("A", {45, 45}), {"x", {45, 19}}, {"w", {19, 35}}}, "y", 1e-4},
    {"lstm",
     {{"x", {7, 3, 19}}, {"wx", {2, 76, 19}}, {"wh", {2, 76, 19}}, {"bias", {2, 76}}},
     "y",
     1e-4},
    {"heat", {{"u0", {41, 75}}}, "out", 1e-5, "steps=13"},
    {"shortest_paths", {{"G", {45, 45}, 1, 9}}, "dist", 1e-5, "source=3 hops=4"},
};

std::vector<double> random_values(const Input& input, std::mt19937& generator) {
  std::vector<double> values(
      std::accumulate(input.shape.begin(), input.shape.end(), int64_t{1}, std::multiplies()));
  std::uniform_real_distribution<double> distribution(input.least, input.most);
  std::bernoulli_distribution is_stored(input.density);
  for (double& value : values) {
    value = input.is_whole ? std::round(distribution(generator)) : distribution(generator);
    value = is_stored(generator) ? value : 0;
  }
  if (input.is_sorted) {
    std::ranges::sort(values);
  }
  return values;
}

std::filesystem::path programs_folder() {
  const char* data = std::getenv("WEFT_DATA");
  const std::filesystem::path source = WEFT_SOURCE_DIR;
  return (source / (data != nullptr ? data : "../shared/data") / "../programs").lexically_normal();
}

class Programs : public Workspace, public testing::WithParamInterface<Example> {};

TEST_P(Programs, MatchTheInterpreter) {
  const Example& example = GetParam();
  const std::filesystem::path path = programs_folder() / (example.name + ".weft");
  if (!std::filesystem::exists(path)) {
    GTEST_SKIP() << path << " is missing; set WEFT_DATA to the data folder beside it";
  }
  copy_in(path, "kernel.weft");
  std::string command =
      fmt::format("run kernel.weft --out {}=out.npy {}", example.output, example.scalars);
  std::mt19937 generator;
  for (const Input& input : example.inputs) {
    write_array(input.name + ".npy", input.shape, random_values(input, generator));
    command += fmt::format(" {0}={0}.npy", input.name);
  }

  succeed(command + " --reference");
  const std::vector<double> expected = read_array("out.npy");
  ASSERT_LT(expected.size() > 1 ? std::ranges::min(expected) : 0, std::ranges::max(expected));
  for (const char* mode : {"", " --generic", " --generic --no-auto"}) {
    write("out.npy", "");
    succeed(command + mode);
    EXPECT_THAT(read_array("out.npy"),
                testing::Pointwise(testing::DoubleNear(example.tolerance), expected))
        << mode;
  }
}

INSTANTIATE_TEST_SUITE_P(Examples, Programs, testing::ValuesIn(examples),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::tools
