#include "schedule/legality.h"

#include <fmt/core.h>

#include <algorithm>

#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// Whether `strict` has something to keep: only float sums and products depend on their order.
bool is_strict_about_order(const Stage& stage) {
  if (!stage.strict) {
    return false;
  }
  const Type type = stage.reduction ? stage.reduction->body.type() : stage.tensor.type();
  return type.is_float() && (combining_op(stage) == Op::Add || combining_op(stage) == Op::Mul);
}

/// The first directive that makes the reducing loops run in another order than the program's.
std::optional<Location> disorder_of(const Stage& stage) {
  if (stage.is_disordered) {
    return stage.first_disorder;
  }
  auto expected = stage.written_order.begin();
  for (const Loop& loop : stage.loops) {
    if (!loop.reduces) {
      continue;
    }
    // A vectorized store writes its lanes in order, but a vectorized sum keeps them apart.
    const bool overlaps = loop.kind == LoopKind::Parallel ||
                          (loop.kind == LoopKind::Vectorized && combining_op(stage).has_value());
    if (overlaps) {
      return loop.location;
    }
    if (loop.variable != *expected++) {
      const Loop& innermost = stage.loops.back();
      return innermost.kind == LoopKind::Vectorized && innermost.reduces ? innermost.location
                                                                         : loop.location;
    }
  }
  return std::nullopt;
}

void check_order(const Stage& stage) {
  const bool last_write_wins = stage.kind == StageKind::Update && !stage.combine;
  if (!last_write_wins && !is_strict_about_order(stage)) {
    return;
  }
  const std::optional<Location> disorder = disorder_of(stage);
  if (disorder && last_write_wins) {
    throw Error(*disorder,
                fmt::format("this changes the order in which {} writes one element, and with `:=` "
                            "the last write wins",
                            describe(stage)),
                "reorder, reverse or parallelize only indices that are a subscript by themselves");
  }
  if (disorder) {
    throw Error(
        *disorder,
        fmt::format("this reassociates the reduction of {}, which is `strict`", describe(stage)),
        "remove `strict()`, or vectorize and parallelize its other loops");
  }
}

void check_threads(const Stage& stage) {
  for (const Loop& loop : stage.loops) {
    // Lowering finds out whether the threads of a block can keep their results apart.
    if (loop.kind != LoopKind::Parallel || !loop.reduces || loop.unit > GpuUnit::Blocks) {
      continue;
    }
    const std::string& name = loop.variable.name();
    const std::string reason = fmt::format(
        "cannot run `{}` in parallel: it is a reduction loop of {}, so threads would write the "
        "same element",
        name, describe(stage));
    if (!combining_op(stage)) {
      throw Error(loop.location, reason, "vectorize it, or make another loop parallel");
    }
    if (!stage.atomic) {
      throw Error(loop.location, reason,
                  fmt::format("keep partial results apart with `rfactor({}, partial)` and make "
                              "`{}` of `partial{}` parallel, or add `atomic()`",
                              name, name, stage.reduction ? "" : ".update(0)"));
    }
  }
}

void check_accumulate(const Stage& stage) {
  if (!stage.accumulate) {
    return;
  }
  const Location& location = stage.accumulate->loop.location;
  const auto inside = stage.loops.begin() + (stage.accumulate->site.level + 1);
  if (!stage.reduction && !stage.combine) {
    throw Error(location, fmt::format("{} has nothing to accumulate", describe(stage)),
                "use `accumulate` on a stage with a reduction, or on an update that combines");
  }
  if (std::none_of(inside, stage.loops.end(), [](const Loop& loop) { return loop.reduces; })) {
    throw Error(location,
                fmt::format("{} has no reduction loop to accumulate over here", describe(stage)),
                "name a loop outside a reduction loop");
  }
  if (is_strict_about_order(stage)) {
    throw Error(location,
                fmt::format("`accumulate` reassociates {}, which is `strict`", describe(stage)),
                "remove one of the two");
  }
}

}  // namespace

void check_formats(const Pipeline& pipeline) {
  const auto is_sparse = [&](const Symbol& tensor) {
    return tensor && pipeline.program.tensor(tensor).format;
  };
  const auto refuse = [](const Location& location, std::string_view directive,
                         const Symbol& tensor) {
    throw Error(
        location,
        fmt::format("`{}` does not apply to `{}`, which is sparse", directive, tensor.name()),
        "remove the directive, or store the tensor densely");
  };
  for (const Stage& stage : pipeline.stages) {
    for (const Pack& pack : stage.packs) {
      if (is_sparse(pack.tensor)) {
        refuse(pack.at.loop.location, "pack", pack.tensor);
      }
    }
    for (const PrefetchRequest& prefetch : stage.prefetches) {
      if (is_sparse(prefetch.tensor)) {
        refuse(prefetch.at.loop.location, "prefetch", prefetch.tensor);
      }
    }
    if (!is_sparse(stage.tensor)) {
      continue;
    }
    if (stage.store_at || stage.compute_with) {
      refuse((stage.store_at ? stage.store_at : stage.compute_with)->loop.location,
             stage.store_at ? "store_at" : "compute_with", stage.tensor);
    }
    if (!stage.folds.empty()) {
      refuse(stage.folds.front().location, "fold", stage.tensor);
    }
    if (stage.prepared) {
      refuse(*stage.prepared, "prepare", stage.tensor);
    }
  }
}

void finish_loops(Stage& stage) {
  const auto vector = std::ranges::find(stage.loops, LoopKind::Vectorized, &Loop::kind);
  if (vector != stage.loops.end()) {
    std::rotate(vector, vector + 1, stage.loops.end());
  }
  check_order(stage);
  check_threads(stage);
  check_accumulate(stage);
}

}  // namespace weft::schedule
