// Places the boxes of an acyclic graph in rows, so that every edge points down and passes no box.
#pragma once

#include <cstddef>
#include <vector>

namespace weft::tools {

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double width = 0;
  double height = 0;
  Point corner;  // Top left.
};

struct Edge {
  size_t from = 0;
  size_t to = 0;  // Greater than `from`.
  /// Straight down from each even point to the next, and then in a curve to the one after.
  std::vector<Point> route;
};

/// Fills in the corners and the routes, and gives the far corner of the whole.
Point lay_out(std::vector<Box>& boxes, std::vector<Edge>& edges);

}  // namespace weft::tools
