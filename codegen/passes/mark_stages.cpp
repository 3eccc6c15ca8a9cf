#include "codegen/passes/mark_stages.h"

#include <optional>
#include <utility>

#include "codegen/lower/stage_comments.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

class StageMarker {
 public:
  explicit StageMarker(const std::map<std::string, int32_t>& numbers) : numbers_(numbers) {}

  /// For code that a thread enters from outside, where it has to find its own marker.
  Block on_own_thread(Block body, std::optional<int32_t> last = {}) {
    const Symbol outer = std::exchange(marker_, Symbol("stage_marker", Scalar::I32));
    Block block{{Let{marker_, call(Scalar::Handle, "weft_rt_stage_marker", {})}}};
    append(block, marked(std::move(body)));
    if (last) {
      set(*last, block);
    }
    marker_ = outer;
    return block;
  }

 private:
  std::optional<int32_t> number_in(const Stmt& stmt) const {
    const std::optional<std::string> label = label_in(stmt);
    if (!label) {
      return std::nullopt;
    }
    return numbers_.contains(*label) ? numbers_.at(*label) : 0;
  }

  bool changes_stage(const Block& block) const {
    bool changes = false;
    for_each_stmt(block, [&](const Stmt& stmt) {
      const std::optional<int32_t> number = number_in(stmt);
      changes = changes || (number && number != current_);
    });
    return changes;
  }

  void set(int32_t number, Block& block) {
    if (std::exchange(current_, number) != number) {
      block.push_back({Store{.buffer = marker_,
                             .index = index_constant(0),
                             .value = constant(Scalar::I32, number),
                             .atomic = true}});
    }
  }

  Block marked(Block block) {
    Block result;
    for (Stmt& stmt : block) {
      if (const std::optional<int32_t> number = number_in(stmt)) {
        set(*number, result);
      }
      const auto* loop = std::get_if<For>(&stmt.node);
      const bool is_parallel = loop != nullptr && loop->kind == LoopKind::Parallel;
      for_each_block(stmt, [&](Block& inner) {
        if (changes_stage(inner)) {
          current_.reset();
          inner = is_parallel ? on_own_thread(std::move(inner)) : marked(std::move(inner));
          current_.reset();
        }
      });
      result.push_back(std::move(stmt));
    }
    return result;
  }

  const std::map<std::string, int32_t>& numbers_;
  Symbol marker_;
  std::optional<int32_t> current_;  // What the marker is known to hold.
};

}  // namespace

std::set<std::string> stages_with_loops(const Block& block) {
  std::set<std::string> labels;
  std::string current;
  for_each_stmt(block, [&](const Stmt& stmt) {
    current = label_in(stmt).value_or(current);
    if (std::holds_alternative<For>(stmt.node) || std::holds_alternative<While>(stmt.node) ||
        std::holds_alternative<Evaluate>(stmt.node)) {
      labels.insert(current);
    }
  });
  return labels;
}

Block mark_stages(Block block, const std::map<std::string, int32_t>& numbers) {
  return StageMarker(numbers).on_own_thread(std::move(block), 0);
}

}  // namespace weft::codegen
