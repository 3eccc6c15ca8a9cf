// Conjugate gradients by Eigen and by Weft, on one matrix. Both take the problem, b and x.
#include <eigen3/Eigen/IterativeLinearSolvers>
#include <memory>
#include <vector>

#include "conjugate_gradients.h"

namespace {

// With whole rows, Eigen multiplies on several threads.
using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Solver =
    Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper, Eigen::IdentityPreconditioner>;

Matrix laplacian(int side) {
  std::vector<Eigen::Triplet<double>> entries;
  for (int i = 0; i < side * side; ++i) {
    entries.emplace_back(i, i, 4);
    for (const int neighbour : {i % side > 0 ? i - 1 : -1, i - side}) {
      if (neighbour >= 0) {
        entries.insert(entries.end(), {{i, neighbour, -1}, {neighbour, i, -1}});
      }
    }
  }
  Matrix matrix(side * side, side * side);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

struct Problem {
  Matrix a;
  int64_t steps;
  Solver eigen{a};
  conjugate_gradients_prepared weft{weft::csr_view(
      a.rows(), a.cols(), a.nonZeros(), a.outerIndexPtr(), a.innerIndexPtr(), a.valuePtr())};
};

}  // namespace

extern "C" {

/// It lasts until the next one is made.
void* poisson_problem(int64_t side, int64_t steps) {
  static std::unique_ptr<Problem> problem;
  problem = std::make_unique<Problem>(laplacian(static_cast<int>(side)), steps);
  problem->eigen.setTolerance(0).setMaxIterations(steps);
  return problem.get();
}

int solve_with_eigen(void** arguments) {
  const Problem& problem = *static_cast<Problem*>(arguments[0]);
  const Eigen::Map<Eigen::VectorXd> b(static_cast<double*>(arguments[1]), problem.a.rows());
  Eigen::Map<Eigen::VectorXd>(static_cast<double*>(arguments[2]), b.size()) =
      problem.eigen.solve(b);
  return problem.eigen.iterations() == problem.steps ? 0 : 1;
}

int solve_with_weft(void** arguments) {
  const Problem& problem = *static_cast<Problem*>(arguments[0]);
  const weft::View b(static_cast<double*>(arguments[1]), {problem.a.rows()});
  const weft::View x(static_cast<double*>(arguments[2]), {problem.a.rows()});
  int64_t steps = 0;
  problem.weft(b, 0, problem.steps, x, weft::View(&steps));
  return steps == problem.steps ? 0 : 1;
}
}
