#include "low_rank.h"
#include "low_rank_loss.h"

int main() {
  using app::LowRank;
  const LowRank problem;
  weft::Buffer<double> loss;

  weft::Buffer<double> expected;
  for (int i = 0; i < LowRank::rows; ++i) {
    for (int j = 0; j < LowRank::columns; ++j) {
      *expected.data() += std::pow(problem.error(i, j), 2);
    }
  }

  const auto call = [&] { low_rank_loss(problem.x.view(), problem.u, problem.v, loss); };
  return app::check_and_time(
      {"low_rank_loss 1500 x 1200, rank 10", 1e-10, problem.x.entries(), "billion entries/s"}, call,
      loss, expected);
}
