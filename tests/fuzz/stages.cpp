#include "tests/fuzz/stages.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/check/order.h"
#include "ir/traverse.h"
#include "schedule/plan.h"
#include "schedule/reads.h"

namespace weft::fuzz {
namespace {

/// The nodes of one kind in `expr`, in reading order.
std::vector<ir::Expr> find_all(const ir::Expr& expr, ir::Op op) {
  std::vector<ir::Expr> found;
  ir::walk(expr, [&](const ir::Expr& node) {
    if (node.op() == op) {
      found.push_back(node);
    }
    return true;
  });
  return found;
}

void add_reduction_loops(const ir::Expr& reduction, Stage& stage) {
  for (const ir::Binder& binder : ir::as_reduction(reduction).binders) {
    stage.loops.push_back({binder.index.name(), true});
  }
}

class StageFinder {
 public:
  explicit StageFinder(const ir::Program& program) : program_(program) {}

  std::vector<Stage> find() {
    for (const ir::Statement& statement : program_.statements) {
      visit(statement);
    }
    for (const std::vector<ir::Symbol>& members : frontend::find_recurrences(program_)) {
      for (Stage& stage : stages_) {
        stage.is_recurrent =
            stage.is_recurrent || std::ranges::count(members, stage.tensor, &ir::Symbol::name) > 0;
      }
    }
    return stages_;
  }

 private:
  void visit(const ir::Statement& statement) {
    if (const auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      Stage stage{.name = definition->tensor.name()};
      for (const ir::Symbol& index : definition->indices) {
        stage.indices.push_back(index.name());
        stage.loops.push_back({index.name()});
      }
      add(stage, definition->tensor, definition->value);
    } else if (const auto* update = std::get_if<ir::Update>(&statement.node)) {
      Stage stage{
          .name = fmt::format("{}.update({})", update->tensor.name(), updates_[update->tensor]++)};
      for (const ir::Binder& binder : update->indices) {
        const bool is_subscript = std::ranges::count(update->subscripts, ir::var(binder.index)) > 0;
        stage.loops.push_back({binder.index.name(), !is_subscript});
      }
      add(stage, update->tensor, update->value);
    } else if (const auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
      for (const ir::Statement& inner : block->body) {
        visit(inner);
      }
      // The index of a block with just one update may be a loop of that update.
      if (block->body.size() == 1) {
        std::vector<Loop>& loops = stages_.back().loops;
        loops.insert(loops.begin(), {block->binders.back().index.name(), true});
      }
    }
  }

  void add(Stage stage, const ir::Symbol& tensor, const ir::Expr& value) {
    if (program_.tensor(tensor).is_hidden) {
      return;
    }
    const ir::Role role = program_.tensor(tensor).role;
    stage.tensor = tensor.name();
    const std::vector<ir::Expr> reductions = find_all(value, ir::Op::Reduce);
    for (size_t number = 0; number < reductions.size(); ++number) {
      Stage inner = stage;
      inner.name += fmt::format(".reduction({})", number);
      inner.reads = find_all(reductions[number], ir::Op::Access);
      add_reduction_loops(reductions[number], inner);
      stages_.push_back(inner);
    }
    if (reductions.size() == 1 && stage.name == stage.tensor) {
      add_reduction_loops(reductions.front(), stage);
    }
    stage.reads = find_all(value, ir::Op::Access);
    stage.is_result = role == ir::Role::Output || role == ir::Role::InOut;
    stages_.push_back(stage);
  }

  const ir::Program& program_;
  std::map<ir::Symbol, int> updates_;
  std::vector<Stage> stages_;
};

}  // namespace

std::vector<Stage> stages_of(const ir::Program& program) {
  return StageFinder(program).find();
}

std::vector<Stage> stages_after(const ir::Program& program, const schedule::Schedule& rewrites) {
  const schedule::Pipeline pipeline = schedule::plan(program, rewrites, {});
  std::vector<Stage> stages;
  for (const schedule::Stage& planned : pipeline.stages) {
    if (planned.kind != schedule::StageKind::Definition) {
      continue;
    }
    Stage& stage = stages.emplace_back(planned.name, planned.name);
    for (const ir::Binder& binder : planned.indices) {
      stage.indices.push_back(binder.index.name());
    }
    for (const schedule::Loop& loop : planned.loops) {
      stage.loops.push_back({loop.variable.name(), loop.reduces});
    }
    for (const schedule::Read& read : schedule::reads_of(planned)) {
      stage.reads.push_back(read.access);
    }
    stage.is_result = !is_on_demand(pipeline, planned);
  }
  return stages;
}

}  // namespace weft::fuzz
