// The test that ends a recurrence's loop once its `until`s are decided.
#pragma once

#include "codegen/lower/nest_context.h"
#include "ir/target.h"

namespace weft::codegen {

/// What ends an iteration of loop `level`. Nothing, unless that loop has a stop.
ir::Block lower_stop_test(const NestContext& context, size_t level, const ir::Target& target);

/// A remark if `stage` has an `until` that cannot spare a recurrence its later steps.
ir::Block remark_on_searches(const schedule::Pipeline& pipeline, const schedule::Stage& stage);

}  // namespace weft::codegen
