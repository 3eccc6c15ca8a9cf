#include "codegen/llvm/scopes.h"

#include <fmt/core.h>

#include <utility>

namespace weft::codegen {

Scopes::Scopes(Resolver outside) : outside_(std::move(outside)), scopes_(1) {}

void Scopes::nested(const std::function<void()>& emit) {
  scopes_.emplace_back();
  emit();
  scopes_.pop_back();
}

void Scopes::bind(const ir::Symbol& symbol, Binding binding) {
  Scope& scope = scopes_.back();
  if (is_bound(symbol)) {
    scope.computed.clear();
    scope.shadows = true;
  }
  scope.bindings[symbol] = binding;
}

bool Scopes::is_bound(const ir::Symbol& symbol) const {
  return find(symbol) != nullptr;
}

Binding Scopes::lookup(const ir::Symbol& symbol) {
  if (const Binding* binding = find(symbol)) {
    return *binding;
  }
  if (!outside_) {
    ir::internal_error(fmt::format("`{}` is used where it is not declared", symbol.name()));
  }
  return scopes_.front().bindings[symbol] = outside_(symbol);
}

Value Scopes::recall(const ir::Expr& expr) const {
  for (size_t depth = scopes_.size(); depth-- > 0;) {
    const Scope& scope = scopes_[depth];
    if (const auto found = scope.computed.find(expr); found != scope.computed.end()) {
      const bool is_stale = expr->reads_memory && found->second.memory_version != memory_version_;
      return is_stale ? nullptr : found->second.value;
    }
    if (scope.shadows) {
      break;
    }
  }
  return nullptr;
}

void Scopes::remember(const ir::Expr& expr, Value value) {
  // Replacing the key too lets later comparisons with this very node end at once.
  scopes_.back().computed.erase(expr);
  scopes_.back().computed.emplace(expr, Computed{value, memory_version_});
}

const Binding* Scopes::find(const ir::Symbol& symbol) const {
  for (size_t depth = scopes_.size(); depth-- > 0;) {
    const auto& bindings = scopes_[depth].bindings;
    if (const auto found = bindings.find(symbol); found != bindings.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

}  // namespace weft::codegen
