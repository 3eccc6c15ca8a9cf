// A convolution of each class on the simulated GPU.
#include <fmt/core.h>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

struct Layer {
  const char* name;
  int taps;
  int stride;
  int dilation;
  int groups;

  friend std::ostream& operator<<(std::ostream& out, const Layer& layer) {
    return out << layer.name;
  }
};

class SimulatedConvolution : public Workspace, public testing::WithParamInterface<Layer> {
 protected:
  void write_integers(const std::string& name, const std::vector<int64_t>& shape) const {
    std::vector<double> values(shape[0] * shape[1] * shape[2] * shape[3]);
    for (size_t at = 0; at < values.size(); ++at) {
      values[at] = static_cast<double>(at * at % 101 % 7) - 3;
    }
    write_array(name, shape, values);
  }
};

TEST_P(SimulatedConvolution, AgreesWithTheInterpreter) {
  const auto [name, taps, stride, dilation, groups] = GetParam();
  write("k.weft", fmt::format(R"(import "weft/ops.weft"
    kernel k(x: f32[1, 9, 9, 12], const f: f32[K, K, C, 24]) -> (y: f32[1, {4}, {4}, 24]) {{
      t = conv2d(x, f, 1, {0}, {0}, {1}, {1}, {2}, {2}, {3})
      y[n, h, w, m] = relu(t[n, h, w, m])
    }})",
                              stride, taps / 2 * dilation, dilation, groups, 8 / stride + 1));
  write_integers("x.npy", {1, 9, 9, 12});
  write_integers("f.npy", {taps, taps, 12 / groups, 24});
  succeed("run k.weft x=x.npy f=f.npy --reference --out y=expected.npy");
  succeed("run k.weft x=x.npy f=f.npy --target cuda-sim --out y=found.npy");
  EXPECT_EQ(read_array("found.npy"), read_array("expected.npy"));
}

INSTANTIATE_TEST_SUITE_P(Classes, SimulatedConvolution,
                         testing::Values(Layer{"Pointwise", 1, 1, 1, 1}, Layer{"Large", 3, 1, 1, 1},
                                         Layer{"Depthwise", 3, 1, 1, 12},
                                         Layer{"Grouped", 3, 1, 1, 3}, Layer{"Strided", 5, 2, 1, 1},
                                         Layer{"Dilated", 3, 1, 2, 1}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::tools
