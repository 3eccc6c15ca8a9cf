#include "tests/fuzz/shrink.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace weft::fuzz {
namespace {

using syntax::Expr;

Expr with_node(const Expr& expr, const std::function<void(syntax::Node&)>& change) {
  syntax::Node node = *expr;
  change(node);
  return std::make_shared<const syntax::Node>(std::move(node));
}

/// What might stand in the place of `expr`, the simplest first.
std::vector<Expr> replacements(const Expr& expr) {
  using syntax::Kind;
  if (expr->args.empty()) {
    return {};
  }
  std::vector<Expr> simpler = {
      std::make_shared<const syntax::Node>(syntax::Node{.kind = Kind::Integer, .magnitude = 1})};
  if (expr->kind != Kind::Access) {
    simpler.insert(simpler.end(), expr->args.begin(), expr->args.end());
  }
  return simpler;
}

/// Changes `trial_` in place, and undoes each change after which it no longer fails.
class Shrinker {
 public:
  Shrinker(Trial trial, const std::function<bool(const Trial&)>& still_fails)
      : trial_(std::move(trial)), still_fails_(still_fails) {}

  Trial run() {
    do {
      has_shrunk_ = false;
      shrink_cases();
      shrink_schedule(trial_.schedule);
      shrink_kernel();
      shrink_formats();
      shrink_options();
    } while (has_shrunk_);
    return trial_;
  }

 private:
  template <typename Part>
  bool try_value(Part& part, Part value) {
    std::swap(part, value);
    if (still_fails_(trial_)) {
      has_shrunk_ = true;
      return true;
    }
    std::swap(part, value);
    return false;
  }

  template <typename Item>
  void try_dropping(std::vector<Item>& items, size_t least = 0) {
    for (size_t position = items.size(); position-- > 0 && items.size() > least;) {
      std::vector<Item> fewer = items;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(position));
      try_value(items, fewer);
    }
  }

  void shrink_cases() {
    for (size_t position = 0; trial_.cases.size() > 1 && position < trial_.cases.size();
         ++position) {
      try_value(trial_.cases, {trial_.cases[position]});
    }
    for (auto& [name, size] : trial_.cases.front().sizes) {
      while (size > 1 && trial_.cases.size() == 1 &&
             (try_value(size, int64_t{1}) || try_value(size, (size + 1) / 2) ||
              try_value(size, size - 1))) {
      }
    }
  }

  void shrink_options() {
    if (!trial_.fixed.empty()) {
      try_value(trial_.fixed, {});
    }
    if (trial_.automatic) {
      try_value(trial_.automatic, false);
    }
    if (trial_.target != "host") {
      try_value(trial_.target, std::string("host"));
    }
  }

  void shrink_schedule(schedule::Schedule& schedule) {
    if (!schedule.chains.empty()) {
      try_value(schedule.chains, {});
    }
    for (size_t position = 0; position < schedule.specializations.size(); ++position) {
      try_value(schedule, schedule.specializations[position].schedule);
    }
    try_dropping(schedule.specializations);
    try_dropping(schedule.chains);
    for (schedule::Chain& chain : schedule.chains) {
      try_dropping(chain.directives, 1);
    }
    for (schedule::Specialization& specialization : schedule.specializations) {
      shrink_schedule(specialization.schedule);
    }
  }

  void shrink_kernel() {
    syntax::Kernel& kernel = trial_.kernel;
    for (const syntax::Parameter& output : std::vector(kernel.outputs)) {
      try_value(kernel, without(output.name.text));
    }
    shrink_statements(kernel.body);
    for (const syntax::Statement& statement : std::vector(kernel.body)) {
      if (const auto* declaration = std::get_if<syntax::Declaration>(&statement.node)) {
        try_value(kernel, without(declaration->name.text));
      }
    }
    try_dropping(kernel.inputs);
    for (syntax::Parameter& input : kernel.inputs) {
      if (input.qualifier == syntax::Qualifier::Const) {
        try_value(input.qualifier, syntax::Qualifier::None);
      }
    }
  }

  void shrink_formats() {
    for (auto* parameters : {&trial_.kernel.inputs, &trial_.kernel.outputs}) {
      for (syntax::Parameter& parameter : *parameters) {
        shrink_format(parameter.type);
      }
    }
    for (syntax::Statement& statement : trial_.kernel.body) {
      if (auto* declaration = std::get_if<syntax::Declaration>(&statement.node)) {
        shrink_format(declaration->type);
      }
    }
  }

  void shrink_format(syntax::TensorType& type) {
    if (type.fill) {
      try_value(type.fill, Expr());
    }
    const std::optional<syntax::Format> plain{{.name = type.shape.size() == 2 ? "csr" : "csf"}};
    if (type.format && (type.format->name != plain->name || type.format->index_type)) {
      try_value(type.format, plain);
    }
    if (type.format) {
      try_value(type.format, {});
    }
  }

  /// The kernel without a declared tensor and its statements, which can only go together.
  syntax::Kernel without(const std::string& tensor) const {
    const auto is_named = [&](const auto& part) {
      if constexpr (requires { part.name; }) {
        return part.name.text == tensor;
      } else {
        return false;
      }
    };
    syntax::Kernel kernel = trial_.kernel;
    std::erase_if(kernel.outputs, is_named);
    std::erase_if(kernel.body, [&](const syntax::Statement& statement) {
      return std::visit(is_named, statement.node);
    });
    return kernel;
  }

  void shrink_statements(std::vector<syntax::Statement>& statements) {
    try_dropping(statements, 1);
    // Readers first, since that may leave what they read unused.
    for (size_t position = statements.size(); position-- > 0;) {
      auto& node = statements[position].node;
      if (auto* definition = std::get_if<syntax::Definition>(&node)) {
        shrink_root(definition->value);
      } else if (auto* block = std::get_if<syntax::ForBlock>(&node)) {
        shrink_statements(block->body);
      } else if (auto* update = std::get_if<syntax::Update>(&node)) {
        if (update->where && !try_value(update->where, Expr())) {
          shrink_root(update->where);
        }
        shrink_root(update->value);
        std::ranges::for_each(update->subscripts, [&](Expr& subscript) { shrink_root(subscript); });
      }
    }
  }

  void shrink_root(Expr& root) {
    shrink_expr(root, [&](const Expr& replacement) { return try_value(root, replacement); });
  }

  /// `try_instead` puts a replacement for `expr` in the trial, and says whether it stayed.
  void shrink_expr(Expr expr, const std::function<bool(const Expr&)>& try_instead) {
    for (const Expr& replacement : replacements(expr)) {
      if (try_instead(replacement)) {
        shrink_expr(replacement, try_instead);
        return;
      }
    }
    for (size_t position = 0; position < expr->args.size(); ++position) {
      shrink_expr(expr->args[position], [&](const Expr& operand) {
        const Expr changed =
            with_node(expr, [&](syntax::Node& node) { node.args[position] = operand; });
        const bool stayed = try_instead(changed);
        expr = stayed ? changed : expr;
        return stayed;
      });
    }
  }

  Trial trial_;
  const std::function<bool(const Trial&)>& still_fails_;
  bool has_shrunk_ = false;
};

}  // namespace

Trial shrink(Trial trial, const std::function<bool(const Trial&)>& still_fails) {
  return Shrinker(std::move(trial), still_fails).run();
}

}  // namespace weft::fuzz
