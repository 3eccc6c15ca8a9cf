// One operator at one shape with its data, and the contenders that compute it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace weft::bench {

/// Large ones are on huge pages, as Weft's prepared buffers are. Copies share the elements.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size);

  float* data() const { return data_.get(); }
  size_t size() const { return size_; }

 private:
  std::shared_ptr<float> data_;
  size_t size_ = 0;
};

enum class Operator : uint8_t { Sgemm, Linear, RmsNorm, Softmax };

constexpr float rmsnorm_epsilon = 1e-6F;

struct Problem {
  Operator op;
  int64_t rows;     // Of the output.
  int64_t columns;  // Of the output.
  int64_t depth;    // Of a product; otherwise 0.
  Buffer input;
  Buffer weights;  // depth x columns for a product, and one row for RMSNorm.
  Buffer output;

  bool is_product() const { return op == Operator::Sgemm || op == Operator::Linear; }
};

/// With random data, from a name such as `sgemm/MxNxK` or `softmax/NxD`.
Problem make_problem(const std::string& name);

enum class Kind : uint8_t { Ours, Peer, Limit };

struct Contender {
  Kind kind;
  std::string name;
  std::function<void()> run;  // Writes the problem's output, unless it is a limit.
  double prepare_seconds = 0;
};

using Contenders = std::vector<Contender>;

Contender our_kernel(const Problem& problem);
/// Loops that do only the problem's arithmetic, or only its memory traffic.
Contenders limits(const Problem& problem);
/// Those of MKL and OpenBLAS that are in the `peers` environment.
Contenders blas_peers(const Problem& problem, const std::string& peers);
Contenders onednn_peers(const Problem& problem);

template <class Action>
double seconds_taken(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace weft::bench
