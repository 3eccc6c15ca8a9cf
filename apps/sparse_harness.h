// What the sparse apps share: random matrices, and the comparison of a sparse result.
#pragma once

#include <weft/sparse_view.h>

#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <vector>

#include "harness.h"

namespace app {

/// A matrix as plain loops like it: each row maps its columns to their values.
using Rows = std::vector<std::map<int, double>>;

/// The same on every run. As in real matrices, some rows are empty and a few are long. The values
/// are exact as `float`.
inline Rows random_rows(int rows, int columns, double entries_per_row, int seed) {
  std::mt19937 random(seed);
  std::geometric_distribution<int> lengths(1 / (1 + entries_per_row));
  std::uniform_int_distribution<int> places(0, columns - 1);
  std::uniform_real_distribution<float> values(-1, 1);
  Rows matrix(rows);
  for (std::map<int, double>& row : matrix) {
    for (int left = lengths(random); left > 0; --left) {
      const int column = places(random);
      row[column] = values(random);
    }
  }
  return matrix;
}

/// An undirected graph with no loops, and a 1 for each edge.
inline Rows random_graph(int vertices, double edges_per_vertex, int seed) {
  const Rows arcs = random_rows(vertices, vertices, edges_per_vertex, seed);
  Rows graph(vertices);
  for (int from = 0; from < vertices; ++from) {
    for (const auto& [to, weight] : arcs[from]) {
      if (to != from) {
        graph[from][to] = graph[to][from] = 1;
      }
    }
  }
  return graph;
}

/// The three arrays of a CSR matrix. A kernel reads them in place, through `view`.
template <class T>
struct Csr {
  Csr(const Rows& rows, int width) : width(width) {
    for (const std::map<int, double>& row : rows) {
      for (const auto& [column, value] : row) {
        columns.push_back(column);
        values.push_back(static_cast<T>(value));
      }
      starts.push_back(static_cast<int32_t>(columns.size()));
    }
  }

  double entries() const { return static_cast<double>(values.size()); }

  weft::SparseView<T, 2> view() const {
    return weft::csr_view(std::ssize(starts) - 1, width, std::ssize(values), starts.data(),
                          columns.data(), values.data());
  }

  int width;
  std::vector<int32_t> starts = {0};
  std::vector<int32_t> columns;
  std::vector<T> values;
};

/// As for dense results, and NaN unless the CSR matrix `result` stores the very same entries.
template <class T>
double relative_error(const weft::SparseView<T, 2>& result, const Csr<double>& expected) {
  result.validate();
  if (result.shape() != expected.view().shape() ||
      !std::equal(expected.starts.begin(), expected.starts.end(), result.starts(1)) ||
      !std::equal(expected.columns.begin(), expected.columns.end(), result.coordinates(1))) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return relative_error(result.values(), expected.values.data(), expected.values.size());
}

template <class Call, class T>
int check_and_time(const Case& about, const Call& call, const weft::SparseView<T, 2>& result,
                   const Csr<double>& expected) {
  call();
  return report_and_time(about, call, relative_error(result, expected));
}

}  // namespace app
