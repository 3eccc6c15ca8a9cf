#include "frontend/check/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/check/declarations.h"
#include "frontend/check/describe.h"
#include "frontend/check/operators.h"
#include "frontend/check/writable.h"
#include "ir/lexicon.h"
#include "ir/limits.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Role;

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

ir::Tensor& add_tensor(ir::Program& program, const syntax::Name& name, ir::Type type, Role role,
                       int rank) {
  const ir::Symbol symbol(name.text, type);
  return program.tensors[symbol] = {
             .symbol = symbol, .role = role, .rank = rank, .location = name.location};
}

void require_rank(const syntax::Definition& written, const ir::Tensor& declared) {
  if (std::cmp_not_equal(declared.rank, written.indices.size())) {
    throw ir::Error(written.name.location,
                    fmt::format("{} has {}, but is defined with {}", quoted(written.name),
                                counted(declared.rank, "dimension", "dimensions"),
                                counted(written.indices.size(), "index", "indices")),
                    "write one index for each dimension");
  }
}

class StatementChecker {
 public:
  StatementChecker(const Caller& kernel, const Callees& callees)
      : program_(kernel.program),
        names_(kernel.names),
        extents_(kernel.extents),
        expressions_(kernel.expressions),
        callees_(callees) {}

  void operator()(const syntax::Declaration& /*already declared*/) {}

  void operator()(const syntax::KernelCall& call) {
    const ir::Program& callee = callees_.at(call.kernel.text);
    const size_t before = program_.statements.size();
    expand_call(call, callee, {program_, names_, extents_, expressions_});
    called_statements_ += program_.statements.size() - before;
    if (called_statements_ > ir::max_called_statements) {
      throw ir::Error(
          call.kernel.location,
          fmt::format("with this one, the calls of `{}` come to more than {} statements",
                      program_.name, ir::max_called_statements),
          "map one call over an index, as in `h[l] = block(h[l - 1], w[l])`");
    }
  }

  void operator()(const syntax::Pad& pad) {
    const Entity& source = names_.resolve(pad.source);
    if (source.is_size || !has_declared_shape(program_.tensor(source.symbol).role)) {
      throw ir::Error(
          pad.source.location,
          fmt::format("{} cannot be padded, because it has no declared shape", quoted(pad.source)),
          "pad an input, an output, or a tensor declared as in `let t: f32[N]`");
    }
    const ir::Tensor& padded = program_.tensor(source.symbol);
    ir::Padding padding{source.symbol, pad_mode(pad.value)};
    if (padding.mode == ir::PadMode::Value) {
      const ir::Expr value = convert(expressions_.value(pad.value, pad.name.location),
                                     source.symbol.type(), quoted(pad.source), pad.value->location);
      padding.value = padding_value(pad.name, value, program_);
    }
    ir::Tensor& view = add_temporary(pad.name, source.symbol.type(), Role::Padded, padded.rank);
    view.shape = padded.shape;
    view.padding = std::move(padding);
  }

  void operator()(const syntax::Definition& written) {
    Entity& entity = definable(written.name, program_, names_);
    const syntax::Node& root = *written.value;
    // A misspelt kernel would otherwise be reported as a target that lacks indices.
    if (root.kind == syntax::Kind::Call && !syntax::is_function(root.text) &&
        names_.find(root.text) == nullptr) {
      refuse_function(root.text, root.location);
    }
    if (entity.symbol) {
      require_rank(written, program_.tensor(entity.symbol));
    }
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
    Entity& target = updatable(written.name, program_, names_);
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
  ir::Tensor& add_temporary(const syntax::Name& name, ir::Type type, Role role, int rank) {
    ir::Tensor& tensor = add_tensor(program_, name, type, role, rank);
    Entity& entity = *names_.find(name.text);
    entity.symbol = tensor.symbol;
    entity.is_defined = true;
    return tensor;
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
        Entity& target = updatable(update->name, program_, names_);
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
  const Callees& callees_;
  size_t called_statements_ = 0;
};

}  // namespace

void check_statements(const std::vector<syntax::Statement>& body, const Caller& kernel,
                      const Callees& callees) {
  StatementChecker checker(kernel, callees);
  for (const syntax::Statement& statement : body) {
    kernel.expressions.forget();
    std::visit(checker, statement.node);
  }
}

ir::Expr padding_value(const syntax::Name& view, const ir::Expr& value, ir::Program& program) {
  if (!value->reads_memory && !ir::contains(value, ir::Op::Reduce)) {
    return value;
  }
  ir::Tensor& stage =
      add_tensor(program, {view.text + "_padding", view.location}, value.type(), Role::Function, 0);
  stage.is_hidden = true;
  program.statements.push_back({ir::Definition{stage.symbol, {}, value, view.location}});
  return ir::access(stage.symbol, {}, 0, view.location);
}

}  // namespace weft::frontend
