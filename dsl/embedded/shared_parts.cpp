#include "dsl/embedded/shared_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "dsl/embedded/errors.h"

namespace weft::detail {
namespace {

using syntax::Expr;
using syntax::Kind;
using syntax::Node;

// Numbers of nodes in a tree.
constexpr double large_part = 16;
constexpr double long_statement = 4096;
constexpr double unprintable = 1e7;

/// Facts about whole trees, found once for each node.
class Survey {
 public:
  struct Facts {
    double size = 1;
    bool has_reduction = false;
    int parents = 0;
  };

  const Facts& of(const Expr& expr) {
    if (const auto known = facts_.find(expr); known != facts_.end()) {
      return known->second;
    }
    Facts facts{.has_reduction = expr->kind == Kind::Reduce};
    for (const Expr& child : children(*expr)) {
      facts.size += of(child).size;
      facts.has_reduction = facts.has_reduction || of(child).has_reduction;
      ++facts_[child].parents;
    }
    return facts_[expr] = facts;
  }

 private:
  static std::vector<Expr> children(const Node& node) {
    std::vector<Expr> result = node.args;
    for (const syntax::Binder& binder : node.binders) {
      if (binder.begin) {
        result.insert(result.end(), {binder.begin, binder.end});
      }
    }
    return result;
  }

  std::unordered_map<Expr, Facts> facts_;
};

/// Rewrites the value of one statement, and appends the temporaries that it needs to the kernel.
class PartNamer {
 public:
  PartNamer(const std::set<std::string>& non_indices, std::string prefix, Printable& output)
      : non_indices_(non_indices), prefix_(std::move(prefix)), output_(output) {}

  Expr run(const Expr& value) {
    return survey_.of(value).size > long_statement ? rewrite(value) : value;
  }

 private:
  Expr rewrite(const Expr& expr) {
    if (const auto known = rewritten_.find(expr.get()); known != rewritten_.end()) {
      return known->second;
    }
    Node node = *expr;
    if (node.kind != Kind::Access && node.text != "stored") {
      for (Expr& arg : node.args) {
        arg = rewrite(arg);
      }
    }
    Expr result = syntax::make(std::move(node));
    const Survey::Facts facts = survey_.of(expr);
    if (facts.parents > 1 && !facts.has_reduction && survey_.of(result).size > large_part) {
      result = define(result);
    }
    return rewritten_[expr.get()] = result;
  }

  Expr define(const Expr& part) {
    const syntax::Name name{prefix_ + std::to_string(output_.kernel.body.size()), part->location};
    Node access{.kind = Kind::Access, .location = name.location, .text = name.text};
    std::unordered_set<const Node*> seen;
    find_indices(part, seen, access.args);
    syntax::Definition definition{.name = name, .value = part};
    for (const Expr& index : access.args) {
      definition.indices.push_back({index->text, index->location});
    }
    output_.kernel.body.push_back({std::move(definition)});
    inline_everywhere(name, output_.schedule);
    return syntax::make(std::move(access));
  }

  /// In reading order, which is what orders the free indices of an update.
  void find_indices(const Expr& expr, std::unordered_set<const Node*>& seen,
                    std::vector<Expr>& indices) const {
    if (!seen.insert(expr.get()).second) {
      return;
    }
    if (expr->kind == Kind::Name && !non_indices_.contains(expr->text) &&
        !ir::scalar_named(expr->text) &&
        std::ranges::find(indices, expr->text, &Node::text) == indices.end()) {
      indices.push_back(expr);
    }
    for (const Expr& arg : expr->args) {
      find_indices(arg, seen, indices);
    }
  }

  static void inline_everywhere(const syntax::Name& stage, schedule::Schedule& schedule) {
    schedule.chains.push_back({stage, {{.name = {"compute_inline", stage.location}}}});
    for (schedule::Specialization& specialization : schedule.specializations) {
      inline_everywhere(stage, specialization.schedule);
    }
  }

  const std::set<std::string>& non_indices_;
  std::string prefix_;
  Printable& output_;
  Survey survey_;
  std::unordered_map<const Node*, Expr> rewritten_;
};

/// Calls `visit` for each expression that a statement holds.
template <class Visit>
void for_each_expr(const syntax::Statement& statement, const Visit& visit) {
  std::vector<Expr> held;
  if (const auto* declaration = std::get_if<syntax::Declaration>(&statement.node)) {
    held = declaration->type.shape;
  } else if (const auto* pad = std::get_if<syntax::Pad>(&statement.node)) {
    held = {pad->value};
  } else if (const auto* definition = std::get_if<syntax::Definition>(&statement.node)) {
    held = {definition->value};
  } else if (const auto* update = std::get_if<syntax::Update>(&statement.node)) {
    held = update->subscripts;
    held.insert(held.end(), {update->value, update->where});
  } else if (const auto* call = std::get_if<syntax::KernelCall>(&statement.node)) {
    held = call->arguments;
  } else {
    const auto& block = std::get<syntax::ForBlock>(statement.node);
    for (const syntax::Binder& binder : block.binders) {
      held.insert(held.end(), {binder.begin, binder.end});
    }
    for (const syntax::Statement& inner : block.body) {
      for_each_expr(inner, visit);
    }
  }
  std::erase(held, nullptr);
  std::ranges::for_each(held, visit);
}

void require_printable(const syntax::Kernel& kernel) {
  Survey survey;
  for (const syntax::Statement& statement : kernel.body) {
    for_each_expr(statement, [&survey](const Expr& expr) {
      if (survey.of(expr).size > unprintable) {
        refuse(expr->location, "this expression uses its parts too often to be written as text",
               "define a `Tensor` for each part that is used more than once");
      }
    });
  }
}

}  // namespace

Printable name_shared_parts(const KernelData& data) {
  std::set<std::string> non_indices;
  for (const auto& [symbol, tensor] : data.program.tensors) {
    non_indices.insert(symbol.name());
  }
  for (const ir::SizeBinding& binding : data.program.sizes) {
    non_indices.insert(binding.size.name());
  }
  std::string prefix = "shared_part_";
  while (std::ranges::any_of(non_indices, [&](const auto& n) { return n.starts_with(prefix); })) {
    prefix += '_';
  }

  Printable output{{data.kernel.name, data.kernel.inputs, data.kernel.outputs}, data.schedule};
  for (syntax::Statement statement : data.kernel.body) {
    if (auto* definition = std::get_if<syntax::Definition>(&statement.node)) {
      definition->value = PartNamer(non_indices, prefix, output).run(definition->value);
    } else if (auto* update = std::get_if<syntax::Update>(&statement.node)) {
      update->value = PartNamer(non_indices, prefix, output).run(update->value);
    }
    output.kernel.body.push_back(std::move(statement));
  }
  require_printable(output.kernel);
  return output;
}

}  // namespace weft::detail
