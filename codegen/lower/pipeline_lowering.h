// Places the nests of all stages inside one another, each with its region and its storage.
#pragma once

#include "codegen/lower/prepare_step.h"
#include "ir/index/facts.h"
#include "ir/target.h"
#include "schedule/stage.h"

namespace weft::codegen {

/// The statements of a run. What is prepared goes to `prepare_step`.
ir::Block lower_pipeline(const schedule::Pipeline& pipeline, const ir::Target& target,
                         ir::Facts& facts, PrepareStep& prepare_step);

}  // namespace weft::codegen
