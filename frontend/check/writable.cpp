#include "frontend/check/writable.h"

#include <fmt/core.h>

namespace weft::frontend {
namespace {

using ir::Role;

/// Refuses to write what is not the kernel's to write.
void require_writable(const syntax::Name& name, const Entity& entity, const ir::Program& program) {
  if (entity.is_size) {
    throw ir::Error(name.location, quoted(name) + " is a size, which cannot be written",
                    "give the tensor another name");
  }
  const Role role = program.tensor(entity.symbol).role;
  if (role == Role::Input || role == Role::Scalar) {
    throw ir::Error(name.location, quoted(name) + " is an input, which cannot be written",
                    "write to another tensor, or declare it `inout` and update it with `:=`");
  }
  if (role == Role::Padded) {
    throw ir::Error(name.location, quoted(name) + " is a padded view, which cannot be written",
                    "write to the tensor that it pads");
  }
}

}  // namespace

bool has_declared_shape(Role role) {
  return role != Role::Scalar && role != Role::Function && role != Role::Padded;
}

Entity& definable(const syntax::Name& name, const ir::Program& program, Names& names) {
  Entity& entity = *names.find(name.text);
  if (!entity.symbol) {
    return entity;
  }
  require_writable(name, entity, program);
  if (program.tensor(entity.symbol).role == Role::InOut) {
    throw ir::Error(name.location, quoted(name) + " is `inout`, so it already has its values",
                    "update it with `:=`, `+=`, `max=` or `min=`");
  }
  if (entity.is_defined) {
    throw ir::Error(name.location,
                    fmt::format("{} is already defined{}", quoted(name), on_line(entity.location)),
                    "use another name, or update a declared tensor with `:=`");
  }
  return entity;
}

Entity& updatable(const syntax::Name& name, const ir::Program& program, Names& names) {
  Entity& entity = names.resolve(name);
  require_writable(name, entity, program);
  if (program.tensor(entity.symbol).role == Role::Function) {
    throw ir::Error(name.location,
                    quoted(name) + " cannot be updated, because it has no declared shape",
                    fmt::format("declare it first: `let {}: {}[...]`", name.text,
                                to_string(entity.symbol.type())));
  }
  if (!entity.is_defined) {
    throw ir::Error(name.location, quoted(name) + " is updated before it is defined",
                    fmt::format("give it its first values above, as in `{}[...] = 0`", name.text));
  }
  return entity;
}

}  // namespace weft::frontend
