// Which statements may write which tensors.
#pragma once

#include "frontend/check/names.h"
#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// Whether a tensor of this role has a shape and memory of its own, so that it can be padded.
bool has_declared_shape(ir::Role role);

/// What `name` stands for, which a statement may define here.
Entity& definable(const syntax::Name& name, const ir::Program& program, Names& names);

/// What `name` stands for, which a statement may update here.
Entity& updatable(const syntax::Name& name, const ir::Program& program, Names& names);

}  // namespace weft::frontend
