#include "als_step.h"
#include "low_rank.h"

int main() {
  using app::LowRank;
  const LowRank problem;
  weft::Buffer<double> next({LowRank::rows, LowRank::rank});

  std::vector<double> lengths(LowRank::rank);
  for (int j = 0; j < LowRank::columns; ++j) {
    for (int r = 0; r < LowRank::rank; ++r) {
      lengths[r] += problem.v(j, r) * problem.v(j, r);
    }
  }
  weft::Buffer<double> expected({LowRank::rows, LowRank::rank});
  std::copy(problem.u.begin(), problem.u.end(), expected.begin());
  for (int i = 0; i < LowRank::rows; ++i) {
    for (int j = 0; j < LowRank::columns; ++j) {
      const double error = problem.error(i, j);
      for (int r = 0; r < LowRank::rank; ++r) {
        expected(i, r) += error * problem.v(j, r) / lengths[r];
      }
    }
  }

  const auto call = [&] { als_step(problem.x.view(), problem.u, problem.v, next); };
  return app::check_and_time(
      {"als_step 1500 x 1200, rank 10", 1e-10, problem.x.entries(), "billion entries/s"}, call,
      next, expected);
}
