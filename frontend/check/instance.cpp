#include "frontend/check/instance.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "frontend/check/effects.h"
#include "frontend/check/linear_form.h"
#include "ir/limits.h"

namespace weft::frontend {
namespace {

using ir::Op;

/// Translates one statement. It meets outer indices first, so inner ones get the newer symbols
/// that `ir::Facts` works best with.
class Translator {
 public:
  explicit Translator(const Instance& instance) : instance_(instance) {}

  /// Gives the mapped indices that `statement` gains, which get symbols of their own.
  std::vector<ir::Binder> open(const ir::Statement& statement) {
    const bool needs_bounds = !std::holds_alternative<ir::Definition>(statement.node);
    std::vector<ir::Binder> binders;
    for (const ir::Expr& mapped : instance_.places.at(*written_by(statement).begin()).leading) {
      const ir::Symbol index(mapped.symbol().name(), mapped.type());
      mapped_[mapped.symbol()] = ir::var(index);
      binders.push_back(
          {index, integer(0), needs_bounds ? instance_.extent_of(mapped.symbol()) : ir::Expr()});
    }
    return binders;
  }

  void translate(ir::Statement& statement, const std::vector<ir::Binder>& outer) {
    if (auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      translate(*definition, outer);
    } else if (auto* update = std::get_if<ir::Update>(&statement.node)) {
      translate(*update, outer);
    } else {
      auto& block = std::get<ir::ForBlock>(statement.node);
      block.location = instance_.locate(block.location);
      block.binders = inside(outer, block.binders);
      for (ir::Statement& inner : block.body) {
        translate(inner, {});
      }
    }
  }

  ir::Expr translate(const ir::Expr& expr) {
    ir::Expr result = ir::rewrite(expr, [&](const ir::Expr& node) { return translate_node(node); });
    if (result && result->depth > std::max<uint32_t>(expr->depth, ir::max_expression_depth)) {
      throw ir::Error(*instance_.call,
                      fmt::format("with these arguments, an expression of the kernel is more than "
                                  "{} operations deep",
                                  ir::max_expression_depth),
                      "define a temporary for each long argument");
    }
    return result;
  }

 private:
  void translate(ir::Definition& definition, const std::vector<ir::Binder>& outer) {
    std::vector<ir::Symbol> indices;
    for (const ir::Binder& binder : outer) {
      indices.push_back(binder.index);
    }
    for (const ir::Symbol& index : definition.indices) {
      indices.push_back(renamed(index));
    }
    definition = {instance_.places.at(definition.tensor).tensor, std::move(indices),
                  translate(definition.value), instance_.locate(definition.location)};
  }

  void translate(ir::Update& update, const std::vector<ir::Binder>& outer) {
    const Place& place = instance_.places.at(update.tensor);
    update.tensor = place.tensor;
    update.location = instance_.locate(update.location);
    update.indices = inside(outer, update.indices);
    for (ir::Expr& subscript : update.subscripts) {
      subscript = translate(subscript);
    }
    update.subscripts = subscripts_in(place, update.subscripts);
    update.value = translate(update.value);
    update.where = translate(update.where);
  }

  std::vector<ir::Binder> inside(std::vector<ir::Binder> outer,
                                 const std::vector<ir::Binder>& own) {
    for (const ir::Binder& binder : own) {
      outer.push_back({renamed(binder.index), translate(binder.begin), translate(binder.end)});
    }
    return outer;
  }

  ir::Expr translate_node(const ir::Expr& node) {
    switch (node.op()) {
      case Op::Var: {
        const auto value = instance_.values.find(node.symbol());
        return value != instance_.values.end() ? ir::substitute(value->second, mapped_)
                                               : ir::var(renamed(node.symbol()));
      }
      case Op::Access: {
        const Place& place = instance_.places.at(node.symbol());
        const int base = version(node) == ir::running_version ? 0 : place.version;
        return ir::access(place.tensor, subscripts_in(place, node.args()), base + version(node),
                          instance_.locate(node->location));
      }
      case Op::Reduce:
        return ir::reduce(ir::as_reduction(node), instance_.locate(node->location));
      case Op::Stored:
        require_sparse_input(node.arg(0));
        return node;
      default:
        return node;
    }
  }

  std::vector<ir::Expr> subscripts_in(const Place& place, const std::vector<ir::Expr>& own) const {
    std::vector<ir::Expr> subscripts;
    for (const ir::Expr& leading : place.leading) {
      subscripts.push_back(ir::substitute(leading, mapped_));
    }
    subscripts.insert(subscripts.end(), own.begin(), own.end());
    return subscripts;
  }

  void require_sparse_input(const ir::Expr& element) const {
    const ir::Tensor& tensor = instance_.caller.tensor(element.symbol());
    if (tensor.role != ir::Role::Input || !tensor.format) {
      throw ir::Error(element->location,
                      "`stored` asks about a sparse input, and this call does not pass one",
                      "pass a sparse input of the calling kernel as it is");
    }
  }

  const ir::Symbol& renamed(const ir::Symbol& index) {
    ir::Symbol& fresh = indices_[index];
    if (!fresh) {
      fresh = ir::Symbol(instance_.index_name(index.name()), index.type());
    }
    return fresh;
  }

  const Instance& instance_;
  ir::Substitution mapped_;
  std::map<ir::Symbol, ir::Symbol> indices_;
};

}  // namespace

ir::Location Instance::locate(ir::Location location) const {
  location.caller =
      location.caller ? std::make_shared<const ir::Location>(locate(*location.caller)) : call;
  return location;
}

ir::Expr Instance::translate(const ir::Expr& expr) const {
  return Translator(*this).translate(expr);
}

ir::Requirement Instance::translate(ir::Requirement requirement) const {
  requirement.condition = translate(requirement.condition);
  requirement.location = locate(requirement.location);
  for (auto& piece : requirement.message) {
    if (auto* value = std::get_if<ir::Expr>(&piece)) {
      *value = translate(*value);
    }
  }
  return requirement;
}

ir::Statement Instance::translate(ir::Statement statement) const {
  Translator translator(*this);
  translator.translate(statement, translator.open(statement));
  return statement;
}

}  // namespace weft::frontend
