// The kernels of bench/kernels, compiled ahead of time for any size.
#include <memory>

#include "bench/harness/problem.h"
#include "linear.h"
#include "matmul.h"
#include "rmsnorm.h"
#include "softmax.h"

namespace weft::bench {

Contender our_kernel(const Problem& problem) {
  const View x(problem.input.data(),
               {problem.rows, problem.is_product() ? problem.depth : problem.columns});
  const View matrix(problem.weights.data(), {problem.depth, problem.columns});
  const View scale(problem.weights.data(), {problem.columns});
  const View y(problem.output.data(), {problem.rows, problem.columns});

  Contender ours{Kind::Ours, "Weft"};
  switch (problem.op) {
    case Operator::Sgemm:
      ours.run = [=] { matmul(x, matrix, y); };
      break;
    case Operator::Linear: {
      std::shared_ptr<linear_prepared> prepared;
      ours.prepare_seconds =
          seconds_taken([&] { prepared = std::make_shared<linear_prepared>(matrix); });
      ours.run = [=] { (*prepared)(x, y); };
      break;
    }
    case Operator::RmsNorm:
      ours.run = [=] { rmsnorm(x, scale, rmsnorm_epsilon, y); };
      break;
    case Operator::Softmax:
      ours.run = [=] { softmax(x, y); };
      break;
  }
  return ours;
}

}  // namespace weft::bench
