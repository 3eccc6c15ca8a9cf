#include "frontend/check/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/check/declarations.h"
#include "frontend/check/describe.h"
#include "frontend/check/operators.h"
#include "ir/limits.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Role;

std::string quoted(const syntax::Name& name) {
  return "`" + name.text + "`";
}

ir::PadMode pad_mode(const syntax::Expr& value) {
  if (!value || value->kind != syntax::Kind::Name) {
    return ir::PadMode::Value;
  }
  if (value->text == "edge") {
    return ir::PadMode::Edge;
  }
  if (value->text == "reflect") {
    return ir::PadMode::Reflect;
  }
  return value->text == "wrap" ? ir::PadMode::Wrap : ir::PadMode::Value;
}

std::optional<ir::Op> combiner(syntax::UpdateKind kind) {
  switch (kind) {
    case syntax::UpdateKind::Add:
      return ir::Op::Add;
    case syntax::UpdateKind::Max:
      return ir::Op::Max;
    case syntax::UpdateKind::Min:
      return ir::Op::Min;
    default:
      return std::nullopt;
  }
}

/// The places in an update or block from which a bare index can take its extent.
void add_uses(const ir::Statement& statement, std::vector<Use>& uses) {
  if (const auto* update = std::get_if<ir::Update>(&statement.node)) {
    uses.push_back({ir::access(update->tensor, update->subscripts)});
    uses.push_back({update->value, update->where});
    if (update->where) {
      uses.push_back({update->where});
    }
    return;
  }
  const auto& block = std::get<ir::ForBlock>(statement.node);
  for (const ir::Binder& binder : block.binders) {
    if (binder.end) {
      uses.insert(uses.end(), {{binder.begin}, {binder.end}});
    }
  }
  for (const ir::Statement& inner : block.body) {
    add_uses(inner, uses);
  }
}

class StatementChecker {
 public:
  StatementChecker(ir::Program& program, Names& names, Extents& extents,
                   ExpressionChecker& expressions)
      : program_(program), names_(names), extents_(extents), expressions_(expressions) {}

  void operator()(const syntax::Declaration& /*already declared*/) {}

  void operator()(const syntax::KernelCall& call) {
    throw ir::Error(call.kernel.location, "there is no kernel " + quoted(call.kernel));
  }

  void operator()(const syntax::Pad& pad) {
    const Entity& source = names_.resolve(pad.source);
    if (!has_declared_shape(source)) {
      throw ir::Error(
          pad.source.location,
          fmt::format("{} cannot be padded, because it has no declared shape", quoted(pad.source)),
          "pad an input, an output, or a tensor declared as in `let t: f32[N]`");
    }
    const ir::Tensor& padded = program_.tensor(source.symbol);
    ir::Padding padding{source.symbol, pad_mode(pad.value)};
    if (padding.mode == ir::PadMode::Value) {
      padding.value = check_pad_value(pad, source.symbol.type());
    }
    ir::Tensor& view = add_temporary(pad.name, source.symbol.type(), Role::Padded, padded.rank);
    view.shape = padded.shape;
    view.padding = std::move(padding);
  }

  void operator()(const syntax::Definition& written) {
    Entity& entity = *names_.find(written.name.text);
    require_definable(written, entity);
    const int rank = checked_rank(written.name, written.indices.size());
    std::vector<syntax::Binder> bare;
    bare.reserve(written.indices.size());
    for (const syntax::Name& index : written.indices) {
      bare.push_back({index});
    }
    ir::Definition definition{.location = written.name.location};
    for (const ir::Binder& binder : expressions_.open(bare)) {
      definition.indices.push_back(binder.index);
    }
    const Value value = expressions_.value(written.value, written.name.location);
    expressions_.close(bare.size());

    if (entity.symbol) {
      definition.tensor = entity.symbol;
      definition.value =
          convert(value, entity.symbol.type(), quoted(written.name), written.value->location);
    } else {
      definition.tensor = add_temporary(written.name, value.type(), Role::Function, rank).symbol;
      definition.value = value.expr;
      entity.weakness = value;
      extents_.learn(definition);
    }
    entity.is_defined = true;
    entity.location = written.name.location;
    program_.statements.push_back({std::move(definition)});
  }

  void operator()(const syntax::Update& written) {
    Entity& target = updatable(written.name);
    program_.statements.push_back(check_update(written));
    ++target.version;
  }

  void operator()(const syntax::ForBlock& written) {
    std::map<Entity*, int> versions;
    find_targets(written, versions, 1);
    ir::ForBlock block = open_block(written);
    for (const auto& [target, version] : versions) {
      target->version = ir::running_version;
    }
    expressions_.forget();
    ir::Statement statement = finish_block(written, std::move(block));
    for (const auto& [target, version] : versions) {
      target->version = version + 1;
    }
    if (!versions.empty()) {
      program_.statements.push_back(std::move(statement));
    }
  }

 private:
  bool has_declared_shape(const Entity& entity) const {
    if (entity.is_size) {
      return false;
    }
    const Role role = program_.tensor(entity.symbol).role;
    return role != Role::Scalar && role != Role::Function && role != Role::Padded;
  }

  ir::Tensor& add_tensor(const syntax::Name& name, ir::Type type, Role role, int rank) {
    const ir::Symbol symbol(name.text, type);
    return program_.tensors[symbol] = {
               .symbol = symbol, .role = role, .rank = rank, .location = name.location};
  }

  ir::Tensor& add_temporary(const syntax::Name& name, ir::Type type, Role role, int rank) {
    ir::Tensor& tensor = add_tensor(name, type, role, rank);
    Entity& entity = *names_.find(name.text);
    entity.symbol = tensor.symbol;
    entity.is_defined = true;
    return tensor;
  }

  /// A value that reads tensors becomes a stage, so that a view itself computes nothing.
  ir::Expr check_pad_value(const syntax::Pad& pad, ir::Type type) {
    const Value written = expressions_.value(pad.value, pad.name.location);
    ir::Expr value = convert(written, type, quoted(pad.source), pad.value->location);
    if (!value->reads_memory && !ir::contains(value, ir::Op::Reduce)) {
      return value;
    }
    ir::Tensor& stage =
        add_tensor({pad.name.text + "_padding", pad.name.location}, type, Role::Function, 0);
    stage.is_hidden = true;
    program_.statements.push_back({ir::Definition{stage.symbol, {}, value, pad.name.location}});
    return ir::access(stage.symbol, {}, 0, pad.name.location);
  }

  /// Refuses to write what is not the kernel's to write.
  void require_writable(const syntax::Name& name, const Entity& entity) const {
    if (entity.is_size) {
      throw ir::Error(name.location, quoted(name) + " is a size, which cannot be written",
                      "give the tensor another name");
    }
    const Role role = program_.tensor(entity.symbol).role;
    if (role == Role::Input || role == Role::Scalar) {
      throw ir::Error(name.location, quoted(name) + " is an input, which cannot be written",
                      "write to another tensor, or declare it `inout` and update it with `:=`");
    }
    if (role == Role::Padded) {
      throw ir::Error(name.location, quoted(name) + " is a padded view, which cannot be written",
                      "write to the tensor that it pads");
    }
  }

  void require_definable(const syntax::Definition& written, const Entity& entity) const {
    const syntax::Name& name = written.name;
    if (!entity.symbol) {
      return;
    }
    require_writable(name, entity);
    const ir::Tensor& tensor = program_.tensor(entity.symbol);
    if (tensor.role == Role::InOut) {
      throw ir::Error(name.location, quoted(name) + " is `inout`, so it already has its values",
                      "update it with `:=`, `+=`, `max=` or `min=`");
    }
    if (entity.is_defined) {
      throw ir::Error(
          name.location,
          fmt::format("{} is already defined{}", quoted(name), on_line(entity.location)),
          "use another name, or update a declared tensor with `:=`");
    }
    if (std::cmp_not_equal(tensor.rank, written.indices.size())) {
      throw ir::Error(name.location,
                      fmt::format("{} has {}, but is defined with {}", quoted(name),
                                  counted(tensor.rank, "dimension", "dimensions"),
                                  counted(written.indices.size(), "index", "indices")),
                      "write one index for each dimension");
    }
  }

  Entity& updatable(const syntax::Name& name) {
    Entity& entity = names_.resolve(name);
    require_writable(name, entity);
    if (program_.tensor(entity.symbol).role == Role::Function) {
      throw ir::Error(name.location,
                      quoted(name) + " cannot be updated, because it has no declared shape",
                      fmt::format("declare it first: `let {}: {}[...]`", name.text,
                                  to_string(entity.symbol.type())));
    }
    if (!entity.is_defined) {
      throw ir::Error(
          name.location, quoted(name) + " is updated before it is defined",
          fmt::format("give it its first values above, as in `{}[...] = 0`", name.text));
    }
    return entity;
  }

  std::vector<syntax::Binder> free_indices(const syntax::Update& written) {
    std::vector<syntax::Expr> parts = written.subscripts;
    parts.push_back(written.value);
    if (written.where) {
      parts.push_back(written.where);
    }
    std::vector<syntax::Binder> indices;
    for (const syntax::Expr& part : parts) {
      for (const syntax::Name& name : expressions_.unbound_names(part, written.name.location)) {
        if (std::ranges::none_of(indices,
                                 [&](const auto& b) { return b.index.text == name.text; })) {
          indices.push_back({name});
        }
      }
    }
    return indices;
  }

  ir::Statement check_update(const syntax::Update& written) {
    const ir::Location& location = written.name.location;
    const std::vector<syntax::Binder> free = free_indices(written);
    ir::Update update{.indices = expressions_.open(free),
                      .combine = combiner(written.kind),
                      .location = location};
    const ir::Expr target = expressions_.element(written.name, written.subscripts).expr;
    update.tensor = target.symbol();
    update.subscripts = target.args();
    const Value value = expressions_.value(written.value, location);
    update.value = convert(value, target.type(), quoted(written.name), written.value->location);
    if (update.combine) {
      require_room_for_size(value, target.type(), written.value->location);
    }
    if (update.combine == ir::Op::Add && target.type().is_bool()) {
      throw ir::Error(location, "`+=` takes numbers, but " + quoted(written.name) + " is bool",
                      "use `max=` for \"or\", and `min=` for \"and\"");
    }
    if (written.where) {
      update.where = require_bool(expressions_.value(written.where, location),
                                  "the condition of `where`", written.where->location);
    }
    expressions_.close(free.size());

    ir::Statement statement{std::move(update)};
    std::vector<Use> uses;
    add_uses(statement, uses);
    expressions_.infer_bounds(free, std::get<ir::Update>(statement.node).indices, std::move(uses));
    return statement;
  }

  /// Finds the tensors that a block updates, and their versions before it.
  void find_targets(const syntax::ForBlock& block, std::map<Entity*, int>& versions, int depth) {
    if (block.binders.empty()) {
      throw ir::Error(block.location, "`for` needs an index", "write it as in `for i in 0..N`");
    }
    if (depth > ir::max_loops) {
      throw ir::Error(block.location,
                      fmt::format("`for` blocks are nested more than {} deep", ir::max_loops));
    }
    for (const syntax::Statement& statement : block.body) {
      if (const auto* update = std::get_if<syntax::Update>(&statement.node)) {
        Entity& target = updatable(update->name);
        versions.emplace(&target, target.version);
      } else if (const auto* inner = std::get_if<syntax::ForBlock>(&statement.node)) {
        find_targets(*inner, versions, depth + 1);
      } else {
        throw ir::Error(block.location, "a `for` block may hold only updates and other blocks",
                        "move definitions above it, or assign with `:=`");
      }
    }
  }

  ir::ForBlock open_block(const syntax::ForBlock& written) {
    return {.binders = expressions_.open(written.binders), .location = written.location};
  }

  ir::Statement finish_block(const syntax::ForBlock& written, ir::ForBlock block) {
    std::vector<Use> uses;
    for (const syntax::Statement& statement : written.body) {
      const auto* inner = std::get_if<syntax::ForBlock>(&statement.node);
      ir::Statement checked = inner != nullptr
                                  ? finish_block(*inner, open_block(*inner))
                                  : check_update(std::get<syntax::Update>(statement.node));
      add_uses(checked, uses);
      if (inner == nullptr || !std::get<ir::ForBlock>(checked.node).body.empty()) {
        block.body.push_back(std::move(checked));
      }
      expressions_.forget();
    }
    expressions_.close(block.binders.size());
    expressions_.infer_bounds(written.binders, block.binders, std::move(uses));
    return {std::move(block)};
  }

  ir::Program& program_;
  Names& names_;
  Extents& extents_;
  ExpressionChecker& expressions_;
};

}  // namespace

void check_statements(const std::vector<syntax::Statement>& body, ir::Program& program,
                      Names& names, Extents& extents, ExpressionChecker& expressions) {
  StatementChecker checker(program, names, extents, expressions);
  for (const syntax::Statement& statement : body) {
    expressions.forget();
    std::visit(checker, statement.node);
  }
}

}  // namespace weft::frontend
