#include "autosched/nest/windows.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

/// Of the reads that one window makes in a tile.
struct Overlap {
  double all = 1;
  double distinct = 1;
  double held = 0;
};

Overlap overlap_of(const Window& window, const Plan& plan) {
  const auto elements = static_cast<double>(plan.tile[window.element]);
  const auto taps = static_cast<double>(plan.tile[window.tap]);
  const double span = (elements - 1) * window.stride + (taps - 1) * window.dilation + 1;
  if (window.element == plan.vector || window.tap == plan.vector || span >= elements * taps) {
    return {};
  }
  const double waiting =
      std::min(std::max(taps - window.stride, 1.0), window.stride * window.dilation);
  return {elements * taps, span, std::min(span, elements * waiting)};
}

/// An image of so many L2 caches is unlikely to be in any.
constexpr double least_prefetched_caches = 8;
constexpr size_t most_prefetches = 4;
constexpr double crowding_bytes = 2048;

std::optional<ChainWriter::Element> element_at(const ir::Expr& access) {
  ChainWriter::Element element{access.symbol().name()};
  for (const ir::Expr& part : access.args()) {
    const ir::Polynomial subscript(part);
    element.subscripts.push_back({"", subscript.constant()});
    for (const ir::Polynomial::Term& term : subscript.terms()) {
      if (subscript.terms().size() > 1 || term.atoms.size() > 1 ||
          term.atoms.front().op() != ir::Op::Var) {
        return std::nullopt;
      }
      element.subscripts.back() = {term.atoms.front().symbol().name(), subscript.constant(),
                                   term.coefficient};
    }
  }
  return element;
}

/// The reads of an operand's last taps, one tile further on.
std::vector<ir::Expr> newest_reads(const Nest& nest, const Plan& plan, const Operand& operand) {
  std::vector<ir::Expr> reads{operand.access};
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    const Axis& axis = nest.axes[a];
    std::vector<ir::Expr> values{ir::index_var(axis.index) +
                                 (axis.window && plan.tile[a] > 1 ? plan.tile[a] : 0)};
    if (axis.reduces) {
      values.clear();
      const int64_t fresh =
          axis.window ? std::min(static_cast<int64_t>(axis.window->stride), axis.extent) : 1;
      for (int64_t back = 1; back <= fresh && values.size() < most_prefetches; ++back) {
        values.push_back(ir::index_constant(axis.extent - back));
      }
    }
    for (const ir::Expr& read : std::exchange(reads, {})) {
      for (size_t n = 0; n < values.size() && reads.size() < most_prefetches; ++n) {
        reads.push_back(substitute(read, {{axis.index, values[n]}}));
      }
    }
  }
  return reads;
}

}  // namespace

void find_windows(Nest& nest) {
  for (const Operand& operand : nest.operands) {
    for (const Window& window : operand.windows) {
      nest.axes[window.element].window = nest.axes[window.tap].window = window;
    }
  }
}

double unshared_reads(const Operand& operand, const Plan& plan) {
  double part = 1;
  for (const Window& window : operand.windows) {
    const Overlap overlap = overlap_of(window, plan);
    part *= overlap.distinct / overlap.all;
  }
  return part;
}

double held_for_neighbours(const Operand& operand, const Plan& plan) {
  double held = 0;
  for (const Window& window : operand.windows) {
    held += overlap_of(window, plan).held;
  }
  return held;
}

bool has_padded_tiles(const Nest& nest, const Plan& plan, size_t axis) {
  const std::optional<Window>& window = nest.axes[axis].window;
  return window && window->is_padded && window->element == axis && axis != plan.vector &&
         plan.tile[axis] > 1;
}

bool is_trimmed_whole(const Nest& nest, const Plan& plan, size_t axis) {
  const std::optional<Window>& window = nest.axes[axis].window;
  return window && window->is_padded && plan.tile[window->element] == 1 && plan.vector &&
         !nest.axes[*plan.vector].window;
}

std::vector<ChainWriter::Element> next_pixels(const Nest& nest, const Plan& plan,
                                              const Machine& machine) {
  std::vector<ChainWriter::Element> elements;
  if (!plan.vector || nest.axes[*plan.vector].window || nest.axes[*plan.vector].reduces ||
      nest.is_regrouped() || std::ranges::any_of(nest.axes, &Axis::is_pinned)) {
    return elements;
  }
  for (const Operand& operand : nest.operands) {
    if (operand.windows.empty() || !operand.can_pack || !operand.is_contiguous(*plan.vector) ||
        operand.home < L3 ||
        operand.tensor_bytes < least_prefetched_caches * machine.capacity(L2)) {
      continue;
    }
    // Pixels that fall in the same sets would push each other out before they are read.
    if (std::fmod(operand.stride(operand.windows.back().tap) * operand.bytes, crowding_bytes) ==
        0) {
      continue;
    }
    for (const ir::Expr& read : newest_reads(nest, plan, operand)) {
      if (const auto element = element_at(read)) {
        elements.push_back(*element);
      }
    }
  }
  return elements;
}

}  // namespace weft::autosched
