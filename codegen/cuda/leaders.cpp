#include "codegen/cuda/leaders.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// A digit of the thread number: of a loop, or one that no loop stands for.
struct Digit {
  GpuAxis axis;
  int64_t count = 1;

  bool operator==(const Digit&) const = default;
};

class Election {
 public:
  explicit Election(const Kernel& kernel) : kernel_(kernel) {}

  void visit(Block& block) {
    for (Stmt& stmt : block) {
      const auto* buffer = std::get_if<Allocate>(&stmt.node);
      if (buffer != nullptr && buffer->memory == MemoryKind::PerThread) {
        private_.insert(buffer->buffer);
      }
      if (const auto spare = common_spare_digits(stmt)) {
        for (const Digit& digit : *spare) {
          stmt = {For{.index = Symbol("leader", Scalar::Index),
                      .begin = index_constant(0),
                      .end = index_constant(1),
                      .kind = LoopKind::Parallel,
                      .body = {std::move(stmt)},
                      .limit = digit.count,
                      .gpu = digit.axis}};
        }
        continue;
      }
      const size_t outer = digits_.size();
      if (is_thread_loop(stmt)) {
        digits_.push_back({std::get<For>(stmt.node).gpu, std::get<For>(stmt.node).limit});
      }
      for_each_block(stmt, [&](Block& inner) { visit(inner); });
      digits_.resize(outer);
    }
  }

 private:
  /// The digits in which the threads differ that share `buffer` and are all here.
  std::vector<Digit> spare_digits(const Symbol& buffer) const {
    const auto known = kernel_.buffers.find(buffer);
    const int team = known != kernel_.buffers.end() ? known->second.team : kernel_.threads;
    std::vector<Digit> bound = digits_;
    std::erase_if(bound, [&](const Digit& digit) { return digit.axis.stride >= team; });
    bound.push_back({{GpuUnit::Threads, 1, true}});
    std::ranges::stable_sort(bound, std::greater(),
                             [](const Digit& digit) { return digit.axis.stride * digit.count; });
    std::vector<Digit> spare;
    int64_t above = team;
    for (const Digit& digit : bound) {
      const int span = digit.axis.stride * static_cast<int>(digit.count);
      if (digit.axis.wraps && span < above) {
        spare.push_back(
            {{GpuUnit::Threads, span, above < kernel_.threads}, ceil_divide(above, span)});
      }
      above = digit.axis.stride;
    }
    return spare;
  }

  /// Nothing unless a leader can run the whole statement, and the others need not.
  std::optional<std::vector<Digit>> common_spare_digits(const Stmt& stmt) const {
    const std::set<Symbol> own = declared_in({&stmt, 1});
    const bool needs_all = any_within(stmt, [&](const Stmt& inner) {
      const auto* assign = std::get_if<Assign>(&inner.node);
      const auto* buffer = std::get_if<Allocate>(&inner.node);
      const auto* loop = std::get_if<For>(&inner.node);
      return (loop != nullptr && loop->gpu.unit != GpuUnit::None) ||
             (assign != nullptr && !own.contains(assign->name)) ||
             (buffer != nullptr && buffer->memory != MemoryKind::PerThread) ||
             std::holds_alternative<Evaluate>(inner.node) ||
             std::holds_alternative<Return>(inner.node) ||
             (std::holds_alternative<Break>(inner.node) &&
              std::holds_alternative<Branch>(stmt.node)) ||
             has_shuffle(inner);
    });
    if (needs_all) {
      return std::nullopt;
    }
    std::optional<std::vector<Digit>> common;
    for (const Symbol& buffer : stored_in({&stmt, 1})) {
      if (own.contains(buffer)) {
        continue;
      }
      if (private_.contains(buffer) || (common && *common != spare_digits(buffer))) {
        return std::nullopt;
      }
      common = spare_digits(buffer);
    }
    return common;
  }

  static bool has_shuffle(const Stmt& stmt) {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        found =
            found || (node.op() == Op::Call && node.symbol().name().starts_with("weft::shuffle"));
        return node->reads_memory;
      });
    });
    return found;
  }

  const Kernel& kernel_;
  std::set<Symbol> private_;
  std::vector<Digit> digits_;  // Of the loops around this point.
};

}  // namespace

void elect_leaders(Kernel& kernel) {
  Election(kernel).visit(kernel.body);
}

}  // namespace weft::codegen::cuda
