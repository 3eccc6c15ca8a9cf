// What is known at a point in a function: the meaning of each symbol, and the expressions whose
// values are already there on every path to that point.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "codegen/llvm/builder.h"
#include "ir/expr.h"

namespace weft::codegen {

struct Binding {
  Value value = nullptr;   // Of a buffer or a mutable variable: its address.
  AliasTag tag = nullptr;  // Of a buffer.
};

class Scopes {
 public:
  using Resolver = std::function<Binding(const ir::Symbol&)>;

  /// `outside` is asked, once each, for the symbols that the function uses and does not declare.
  /// It may be empty.
  explicit Scopes(Resolver outside);

  /// Runs `emit`, and then forgets what it declared and computed.
  void nested(const std::function<void()>& emit);

  void bind(const ir::Symbol& symbol, Binding binding);
  bool is_bound(const ir::Symbol& symbol) const;
  Binding lookup(const ir::Symbol& symbol);

  /// Null if the value of `expr` is not known.
  Value recall(const ir::Expr& expr) const;
  void remember(const ir::Expr& expr, Value value);
  /// Forgets what was read from buffers and mutable variables.
  void forget_memory() { ++memory_version_; }

 private:
  struct Computed {
    Value value;
    uint64_t memory_version;
  };
  struct Scope {
    std::map<ir::Symbol, Binding> bindings;
    std::unordered_map<ir::Expr, Computed, ir::ExprHash> computed;
    bool shadows = false;  // It redeclared a symbol, so what outer scopes computed may be stale.
  };

  const Binding* find(const ir::Symbol& symbol) const;

  Resolver outside_;
  std::vector<Scope> scopes_;
  uint64_t memory_version_ = 0;
};

}  // namespace weft::codegen
