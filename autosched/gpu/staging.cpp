#include "autosched/gpu/staging.h"

#include <algorithm>

#include "ir/index/polynomial.h"
#include "schedule/cache.h"

namespace weft::autosched::gpu {

double Staging::bytes() const {
  double elements = static_cast<double>((ir::ceil_divide(box.back(), vector) | 1) * vector);
  for (size_t d = 0; d + 1 < box.size(); ++d) {
    elements *= static_cast<double>(box[d]);
  }
  return elements * tensor.type().bytes();
}

bool can_stage(const Model& model, const Task& task, const Operand& operand) {
  return operand.can_pack && operand.irregular == 0 && operand.reads == 1 &&
         !task.on_chip.contains(operand.tensor()) &&
         std::ranges::count(task.nest.operands, operand.tensor(), &Operand::tensor) == 1 &&
         !obstacle_to_caching(model.pipeline, task.stage(), operand.tensor());
}

Staging staging_of(const Model& model, const Nest& nest, const Operand& operand,
                   const std::vector<int64_t>& counts) {
  Staging staging{operand.tensor(), box_of(model, nest, operand.access, counts),
                  vector_bytes / operand.bytes};
  const Region& shape = model.estimates.shape(operand.tensor());
  const int64_t pitch = shape.size() > 1 ? shape.back().extent() : 0;
  while ((pitch | staging.box.back() | offset_in_row(model, nest, operand.access)) %
             staging.vector !=
         0) {
    staging.vector /= 2;
  }
  return staging;
}

Loops& write_staging(Draft& draft, const schedule::Stage& reader, const Staging& staging,
                     const std::string& site, int64_t threads) {
  const std::string name = draft.fresh_stage(staging.tensor.name() + "_tile");
  draft.loops_of(reader).add("cache", {staging.tensor.name(), name});
  Loops& loops = draft.copy_of(staging.tensor, name, reader.location);
  loops.add("compute_at", {reader.name, site}).add("store_in", {"shared"});
  Spans box;
  for (size_t d = 0; d < staging.box.size(); ++d) {
    box.push_back({loop_of_copy(d), staging.box[d]});
  }
  const Loops::Tile tile = loops.tile(with_adjacent_rows(cover(box, staging.vector, threads)));
  loops.nest(names_of(box) + tile.threads + tile.copies);
  loops.because("the block's threads copy it together, along its rows");
  return loops;
}

}  // namespace weft::autosched::gpu
