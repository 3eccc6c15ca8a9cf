#include "bench/gpu/models.h"

#include <cmath>

#include "bench/gpu/arrays.h"
#include "stepped_autoencoder.h"
#include "stepped_nasrnn.h"
#include "stepped_seq2seq.h"
#include "timed_autoencoder.h"
#include "timed_nasrnn.h"
#include "timed_seq2seq.h"

namespace suite {
namespace {

using weft::DeviceView;

constexpr double target = 2;

Array<float> random_weights(int64_t rows, int64_t columns) {
  return random_array(rows * columns, std::sqrt(3.0 / static_cast<double>(columns)));
}

/// The apps are checked against plain loops, so here the two forms need only agree.
void compare_with_steps(Trial& trial, const Call& stepped) {
  stepped();
  std::vector<float> result(trial.result_count);
  download(result.data(), trial.result.get(), result.size() * sizeof(float));
  trial.expected = [=](int64_t at) { return result[at]; };
  trial.peers = {{"driven from the host", target, [=] { return stepped; }}};
}

}  // namespace

Trial nasrnn(const std::vector<int>& sizes) {
  const int64_t steps = sizes[0];
  const int64_t width = sizes[1];
  const Array x = random_array(steps * width);
  const Array wx = random_weights(8 * width, width);
  const Array wh = random_weights(8 * width, width);
  Trial trial;
  float* y = add_result(trial, width);
  const auto run = [=](const auto& kernel) {
    kernel(DeviceView(x.device(), {steps, 1, width}), DeviceView(wx.device(), {8 * width, width}),
           DeviceView(wh.device(), {8 * width, width}), DeviceView(y, {1, width}));
  };
  trial.weft = [=] { run([](auto... all) { timed_nasrnn(all...); }); };
  compare_with_steps(trial, [=] { run([](auto... all) { stepped_nasrnn(all...); }); });
  return trial;
}

Trial seq2seq(const std::vector<int>& sizes) {
  const int64_t steps = sizes[0];
  const int64_t width = sizes[1];
  const int64_t words = sizes[2];
  const Array h = random_array(width);
  const Array table = random_array(words * width);
  const Array w = random_weights(4 * width, width);
  const Array bias = random_array(4 * width);
  std::vector<float> preferences(words);
  preferences[0] = -1e9;  // So that the sentence takes all the steps.
  const Array word_bias(std::move(preferences));
  Trial trial;
  float* y = add_result(trial, steps);
  const auto run = [=](const auto& kernel) {
    kernel(DeviceView(h.device(), {1, width}), DeviceView(table.device(), {words, width}),
           DeviceView(w.device(), {4 * width, width}), DeviceView(bias.device(), {4 * width}),
           DeviceView(word_bias.device(), {words}), steps, DeviceView(y, {steps}));
  };
  trial.weft = [=] { run([](auto... all) { timed_seq2seq(all...); }); };
  compare_with_steps(trial, [=] { run([](auto... all) { stepped_seq2seq(all...); }); });
  return trial;
}

Trial autoencoder(const std::vector<int>& sizes) {
  const int64_t nodes = sizes[0];
  const int64_t width = sizes[1];
  const auto children = [&](int32_t side) {
    std::vector<int32_t> child(nodes, -1);
    for (int32_t n = 0; (2 * n) + 2 < nodes; ++n) {
      child[n] = (2 * n) + side;
    }
    return Array(std::move(child));
  };
  const Array leaf = random_array(nodes * width);
  const Array left = children(1);
  const Array right = children(2);
  const Array w_in = random_weights(width, 2 * width);
  const Array w_out = random_weights(2 * width, width);
  Trial trial;
  float* y = add_result(trial, nodes);
  const auto run = [=](const auto& kernel) {
    kernel(DeviceView(leaf.device(), {nodes, width}), DeviceView(left.device(), {nodes}),
           DeviceView(right.device(), {nodes}), DeviceView(w_in.device(), {width, 2 * width}),
           DeviceView(w_out.device(), {2 * width, width}), DeviceView(y, {nodes}));
  };
  trial.weft = [=] { run([](auto... all) { timed_autoencoder(all...); }); };
  compare_with_steps(trial, [=] { run([](auto... all) { stepped_autoencoder(all...); }); });
  return trial;
}

}  // namespace suite
