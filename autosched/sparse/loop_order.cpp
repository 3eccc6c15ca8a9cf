#include "autosched/sparse/loop_order.h"

#include <algorithm>
#include <optional>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

/// Which loops must be outside which. It stays transitive and free of cycles.
class Precedence {
 public:
  explicit Precedence(size_t loops) : before_(loops, std::vector<bool>(loops)) {}

  void require(size_t outer, size_t inner) {
    if (outer == inner || before_[inner][outer]) {
      return;
    }
    for (size_t a = 0; a < before_.size(); ++a) {
      for (size_t b = 0; b < before_.size() && (a == outer || before_[a][outer]); ++b) {
        before_[a][b] = before_[a][b] || b == inner || before_[inner][b];
      }
    }
  }

  /// As close to the written order as they allow.
  std::vector<size_t> order() const {
    std::vector<size_t> result;
    while (result.size() < before_.size()) {
      const auto is_ready = [&](size_t loop) {
        for (size_t other = 0; other < before_.size(); ++other) {
          if ((other == loop || before_[other][loop]) &&
              (std::ranges::count(result, other) > 0) == (other == loop)) {
            return false;
          }
        }
        return true;
      };
      size_t next = 0;
      while (!is_ready(next)) {
        ++next;
      }
      result.push_back(next);
    }
    return result;
  }

 private:
  std::vector<std::vector<bool>> before_;
};

std::optional<size_t> last_loop_in(const Stage& stage, const Expr& subscript) {
  for (size_t loop = stage.loops.size(); loop-- > 0;) {
    if (uses(subscript, stage.loops[loop].variable)) {
      return loop;
    }
  }
  return std::nullopt;
}

void follow_levels(const Stage& stage, const SparseOperand& operand, Precedence& precedence) {
  std::optional<size_t> above;
  for (const LevelFormat& level : operand.format.levels) {
    const auto loop = last_loop_in(stage, operand.subscripts[level.dimension]);
    if (above && loop) {
      precedence.require(*above, *loop);
    }
    above = loop ? loop : above;
  }
}

/// In `A[i, k] * B[j, k]` only `k` leads from `i` to `j`. Outside `k`, the loop over `j` would try
/// every pair, which costs more than transposing an operand.
void reach_through_reduction(const Stage& stage, const std::vector<SparseOperand>& operands,
                             Precedence& precedence) {
  const size_t left_hand = stage.indices.size();
  size_t first = 0;
  if (operands.front().is_result) {
    first = operands.front().format.levels.front().dimension;
    follow_levels(stage, operands.front(), precedence);
  }
  const auto links = [&](size_t a, size_t b) {
    return std::ranges::any_of(operands, [&](const SparseOperand& operand) {
      return !operand.is_result && operand.uses(stage.loops[a].variable) &&
             operand.uses(stage.loops[b].variable);
    });
  };
  for (size_t other = 0; other < left_hand; ++other) {
    for (size_t term = left_hand;
         term < stage.loops.size() && other != first && links(first, first) && !links(first, other);
         ++term) {
      if (links(term, other)) {
        precedence.require(first, term);
        precedence.require(term, other);
      }
    }
  }
}

}  // namespace

bool SparseOperand::uses(const Symbol& index) const {
  return std::ranges::any_of(subscripts, [&](const Expr& one) { return ir::uses(one, index); });
}

std::vector<SparseOperand> sparse_operands(const schedule::Pipeline& pipeline, const Stage& stage) {
  std::vector<SparseOperand> operands;
  if (const auto& format = pipeline.program.tensor(stage.tensor).format) {
    operands.push_back({.format = *format, .is_result = true});
    for (const Binder& binder : stage.indices) {
      operands.back().subscripts.push_back(index_var(binder.index));
    }
  }
  for (const schedule::Read& read : reads_of(stage)) {
    const Stage* definition = find_definition(pipeline, read.access.symbol());
    const bool is_copy = definition != nullptr && definition->is_conversion;
    const Tensor& tensor =
        pipeline.program.tensor((is_copy ? definition->value : read.access).symbol());
    if (tensor.format) {
      operands.push_back({read.access.args(), *tensor.format, tensor.is_const});
    }
  }
  return operands;
}

std::vector<size_t> walking_order(const Stage& stage, const std::vector<SparseOperand>& operands) {
  const std::vector<Binder> indices = all_indices(stage);
  Precedence precedence(indices.size());
  for (size_t inner = 0; inner < indices.size(); ++inner) {
    for (size_t outer = 0; outer < inner; ++outer) {
      const bool must_stay = stage.kind == schedule::StageKind::Update && !stage.combine &&
                             stage.loops[outer].reduces && stage.loops[inner].reduces;
      if (must_stay || uses(indices[inner].begin, indices[outer].index) ||
          uses(indices[inner].end, indices[outer].index)) {
        precedence.require(outer, inner);
      }
    }
  }
  if (stage.reduction && !operands.empty()) {
    reach_through_reduction(stage, operands, precedence);
  }
  for (const SparseOperand& operand : operands) {
    if (!operand.is_const) {
      follow_levels(stage, operand, precedence);
    }
  }
  // A `const` operand has its say only inside the first loop, which can then be parallel.
  for (const SparseOperand& operand : operands) {
    const bool has_first = !indices.empty() && operand.uses(indices.front().index);
    for (size_t loop = 0; loop < indices.size() && operand.is_const && has_first; ++loop) {
      precedence.require(0, loop);
    }
    if (operand.is_const) {
      follow_levels(stage, operand, precedence);
    }
  }
  return precedence.order();
}

}  // namespace weft::autosched
