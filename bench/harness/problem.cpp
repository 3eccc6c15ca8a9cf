#include "bench/harness/problem.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <new>
#include <random>
#include <sstream>
#include <stdexcept>

namespace weft::bench {
namespace {

Buffer random_buffer(size_t size, float magnitude, std::minstd_rand& random) {
  Buffer buffer(size);
  std::uniform_real_distribution<float> values(-magnitude, magnitude);
  std::generate_n(buffer.data(), size, [&] { return values(random); });
  return buffer;
}

}  // namespace

Buffer::Buffer(size_t size) : size_(size) {
  constexpr size_t huge_page = size_t{2} << 20;
  const size_t unit = size * sizeof(float) >= huge_page ? huge_page : 64;
  const size_t bytes = (size * sizeof(float) / unit + 1) * unit;
  data_.reset(static_cast<float*>(std::aligned_alloc(unit, bytes)), std::free);
  if (!data_) {
    throw std::bad_alloc();
  }
  if (unit == huge_page) {
    madvise(data_.get(), bytes, MADV_HUGEPAGE);
  }
}

Problem make_problem(const std::string& name) {
  const std::map<std::string, Operator> operators{{"sgemm", Operator::Sgemm},
                                                  {"linear", Operator::Linear},
                                                  {"rmsnorm", Operator::RmsNorm},
                                                  {"softmax", Operator::Softmax}};
  std::istringstream text(name);
  std::string op;
  std::getline(text, op, '/');
  Problem problem{operators.at(op)};
  char separator = 0;
  text >> problem.rows >> separator >> problem.columns;
  if (problem.is_product()) {
    text >> separator >> problem.depth;
  }
  if (!text) {
    throw std::invalid_argument("the shape is incomplete");
  }

  std::minstd_rand random;
  problem.output = Buffer(problem.rows * problem.columns);
  if (problem.is_product()) {
    problem.input = random_buffer(problem.rows * problem.depth, 1, random);
    problem.weights = random_buffer(problem.depth * problem.columns, 1, random);
  } else {
    problem.input = random_buffer(problem.output.size(), 4, random);
    problem.weights =
        random_buffer(problem.op == Operator::RmsNorm ? problem.columns : 0, 1, random);
  }
  return problem;
}

}  // namespace weft::bench
