#include "bench/gpu/cases.h"

#include <weft/half.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "bench/gpu/arrays.h"
#include "bench/gpu/models.h"
#include "timed_hgemm.h"
#include "timed_rmsnorm.h"
#include "timed_sgemm.h"
#include "timed_softmax.h"
#include "timed_spmm.h"
#include "timed_spmv.h"
#include "timed_transpose.h"

namespace suite {
namespace {

using Sizes = std::vector<int>;
using weft::DeviceView;

/// The limit for a kernel that reads and writes each element once.
Peer plain_copy(const Array<float>& from, float* to, int64_t count, double target) {
  const Call copy = [=] { copy_on_device(to, from.device(), count * sizeof(float)); };
  return {"a copy", target, [=] { return copy; }, false};
}

template <class Term>
double sum_of(int64_t first, int64_t end, Term term) {
  double sum = 0;
  for (int64_t i = first; i < end; ++i) {
    sum += term(i);
  }
  return sum;
}

Trial rmsnorm(const Sizes& sizes) {
  const int64_t rows = sizes[0];
  const int64_t width = sizes[1];
  const Array x = random_array(rows * width);
  const Array w = random_array(width);
  Trial trial;
  float* y = add_result(trial, rows * width);
  trial.weft = [=] {
    timed_rmsnorm(DeviceView(x.device(), {rows, width}), DeviceView(w.device(), {width}),
                  DeviceView(y, {rows, width}));
  };
  trial.expected = [=](int64_t at) {
    const int64_t row = at - (at % width);
    const double squares = sum_of(row, row + width, [&](int64_t i) { return x[i] * x[i]; });
    return x[at] / std::sqrt((squares / width) + 1e-6) * w[at % width];
  };
  trial.peers = {plain_copy(x, y, rows * width, 0.85),
                 {"PyTorch eager", 4},
                 {"PyTorch fused", 1.14},
                 {"PyTorch compiled"}};
  return trial;
}

Trial softmax(const Sizes& sizes) {
  const int64_t rows = sizes[0];
  const int64_t width = sizes[1];
  const Array x = random_array(rows * width);
  Trial trial;
  float* y = add_result(trial, rows * width);
  trial.weft = [=] {
    timed_softmax(DeviceView(x.device(), {rows, width}), DeviceView(y, {rows, width}));
  };
  trial.expected = [=](int64_t at) {
    const int64_t row = at - (at % width);
    return std::exp(x[at]) / sum_of(row, row + width, [&](int64_t i) { return std::exp(x[i]); });
  };
  trial.peers = {plain_copy(x, y, rows * width, 0), {"PyTorch eager"}, {"PyTorch compiled"}};
  return trial;
}

Trial transpose(const Sizes& sizes) {
  const int64_t rows = sizes[0];
  const int64_t width = sizes[1];
  const Array x = random_array(rows * width);
  Trial trial;
  float* y = add_result(trial, rows * width);
  trial.weft = [=] {
    timed_transpose(DeviceView(x.device(), {rows, width}), DeviceView(y, {width, rows}));
  };
  trial.expected = [=](int64_t at) { return x[(at % rows * width) + (at / rows)]; };
  trial.peers = {plain_copy(x, y, rows * width, 0), {"PyTorch eager"}, {"PyTorch compiled"}};
  return trial;
}

template <class T>
Trial product(const Sizes& sizes) {
  constexpr bool is_half = sizeof(T) == 2;
  const int64_t side = sizes[0];
  const Array a = random_array<T>(side * side);
  const Array b = random_array<T>(side * side);
  Trial trial;
  float* c = add_result(trial, side * side);
  trial.weft = [=] {
    const DeviceView left(a.device(), {side, side});
    const DeviceView right(b.device(), {side, side});
    if constexpr (is_half) {
      timed_hgemm(left, right, DeviceView(c, {side, side}));
    } else {
      timed_sgemm(left, right, DeviceView(c, {side, side}));
    }
  };
  trial.expected = [=](int64_t at) {
    const int64_t column = at % side;
    return sum_of(0, side, [&](int64_t k) { return a[at - column + k] * b[(k * side) + column]; });
  };
  trial.peers = {{"cuBLAS", is_half ? 0.6 : 0.85,
                  [=] { return cublas_product(side, is_half, a.device(), b.device(), c); }},
                 {"PyTorch eager"}};
  return trial;
}

/// About 32 entries a row. They lie in a band, or anywhere and with a few rows far longer.
std::pair<std::vector<int32_t>, std::vector<int32_t>> random_structure(int side, bool is_banded) {
  std::minstd_rand random;
  std::uniform_real_distribution<double> share(1e-6, 1);
  std::vector<int32_t> starts{0};
  std::vector<int32_t> columns;
  for (int row = 0; row < side; ++row) {
    const double length = is_banded ? 40 : 11 / std::pow(share(random), 2.0 / 3);
    for (int entry = 0; entry < length; ++entry) {
      columns.push_back((is_banded ? row + (random() % 96) : random()) % side);
    }
    std::sort(columns.begin() + starts.back(), columns.end());
    columns.erase(std::unique(columns.begin() + starts.back(), columns.end()), columns.end());
    starts.push_back(std::ssize(columns));
  }
  return {std::move(starts), std::move(columns)};
}

template <bool IsBanded>
Trial sparse_product(const Sizes& sizes) {
  const int side = sizes[0];
  const int64_t width = sizes[1];
  auto structure = random_structure(side, IsBanded);
  const int entries = structure.first.back();
  const Array starts(std::move(structure.first));
  const Array columns(std::move(structure.second));
  const Array values = random_array(entries);
  const Array x = random_array(side * width);
  Trial trial;
  float* y = add_result(trial, side * width);
  const Csr csr{side, entries, starts.device(), columns.device(), values.device()};
  trial.weft = [=] {
    const auto matrix =
        weft::on_device(weft::csr_view(side, side, entries, csr.starts, csr.columns, csr.values));
    if (width == 1) {
      timed_spmv(matrix, DeviceView(x.device(), {side}), DeviceView(y, {side}));
    } else {
      timed_spmm(matrix, DeviceView(x.device(), {side, width}), DeviceView(y, {side, width}));
    }
  };
  trial.expected = [=](int64_t at) {
    return sum_of(starts.at(at / width), starts.at((at / width) + 1), [&](int64_t entry) {
      return values[entry] * x[(columns.at(entry) * width) + (at % width)];
    });
  };
  trial.peers = {{"cuSPARSE", 1, [=] { return cusparse_product(csr, width, x.device(), y); }}};
  return trial;
}

}  // namespace

std::string Case::title() const {
  std::string text = name;
  for (const int size : sizes) {
    text += " " + std::to_string(size);
  }
  return text;
}

std::vector<Case> all_cases() {
  const auto many = [](int count, int simulated) { return is_simulated() ? simulated : count; };
  return {{"rmsnorm", {many(16384, 32), 4096}, rmsnorm},
          {"softmax", {many(16384, 32), 4096}, softmax},
          {"transpose", {many(8192, 200), many(8192, 300)}, transpose},
          {"sgemm", {many(4096, 256)}, product<float>},
          {"hgemm", {many(4096, 256)}, product<weft::Float16>},
          {"spmv_banded", {many(1 << 20, 2000), 1}, sparse_product<true>},
          {"spmv_power_law", {many(1 << 20, 2000), 1}, sparse_product<false>},
          {"spmm_banded", {many(1 << 18, 500), 64}, sparse_product<true>},
          {"spmm_power_law", {many(1 << 18, 500), 64}, sparse_product<false>},
          {"nasrnn", {many(1000, 5), many(256, 32)}, nasrnn},
          {"seq2seq", {many(50, 3), many(256, 32), many(3797, 50)}, seq2seq},
          {"autoencoder", {many(127, 15), many(512, 32)}, autoencoder}};
}

}  // namespace suite
