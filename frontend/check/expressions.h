// Resolves and types the expressions of a kernel.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "frontend/check/extents.h"
#include "frontend/check/free_names.h"
#include "frontend/check/names.h"
#include "frontend/check/value.h"

namespace weft::frontend {

/// Checks expressions within a scope of indices. What is shared in the syntax stays shared.
class ExpressionChecker {
 public:
  ExpressionChecker(const ir::Program& program, Names& names, Extents& extents)
      : program_(program), names_(names), extents_(extents) {}

  /// In each of these, `owner` is the place to blame if the expression is missing.
  Value value(const syntax::Expr& expr, const ir::Location& owner);
  /// A subscript, bound or extent, as `role` says: an I64 in which every integer widens first.
  ir::Expr position(const syntax::Expr& expr, const char* role, const ir::Location& owner);
  /// An element of `subject`, a tensor with these indices. They complete each access in `expr`,
  /// outside subscripts, that lacks its last subscripts.
  Value tensor_value(const syntax::Expr& expr, std::vector<ir::Symbol> indices,
                     std::string subject);
  /// The names in `expr` that stand for nothing in this scope, in reading order.
  std::vector<syntax::Name> unbound_names(const syntax::Expr& expr, const ir::Location& owner);
  /// Refuses anything but arithmetic on sizes and scalars in `expr`, which is `subject`.
  void require_scalars(const syntax::Expr& expr, const std::string& subject,
                       const ir::Location& owner);

  /// An element of a tensor with these subscripts, as it is at this point of the kernel.
  Value element(const syntax::Name& name, const std::vector<syntax::Expr>& subscripts);

  /// Brings indices into scope. The bounds of a bare one stay empty until `infer_bounds`.
  std::vector<ir::Binder> open(const std::vector<syntax::Binder>& binders);
  void open(const ir::Symbol& index) { scope_.push_back(index); }
  void close(size_t count) { scope_.resize(scope_.size() - count); }
  /// Gives each bare binder the extent that `uses`, and the bounds of the others, imply.
  void infer_bounds(const std::vector<syntax::Binder>& written, std::vector<ir::Binder>& binders,
                    std::vector<Use> uses);

  /// Call between statements: an expression means something else once a tensor has changed.
  void forget() { checked_.clear(); }

 private:
  enum class Integers : uint8_t { Wrap, Widen };
  /// A node has one meaning for each way to resolve the indices that it leaves free.
  using Key = std::tuple<const syntax::Node*, Integers, std::vector<ir::Symbol>>;

  struct Completion {
    std::vector<ir::Symbol> indices;
    std::string subject;
  };

  const Value& check(const syntax::Expr& expr, Integers integers);
  Key key_of(const syntax::Expr& expr, Integers integers);
  Value check_node(const syntax::Node& node, Integers integers);
  Value check_leaf(const syntax::Node& node, Integers integers);
  Value access(const syntax::Name& name, const std::vector<syntax::Expr>& subscripts,
               const Completion& completion);
  Value check_operation(const syntax::Node& node, Integers integers);
  Value check_bitcast(const syntax::Node& node);
  Value check_stored(const syntax::Node& node);
  Value check_reduction(const syntax::Node& node, Integers integers);
  const ir::Symbol* find_index(const std::string& name) const;

  const ir::Program& program_;
  Names& names_;
  Extents& extents_;
  FreeNames free_names_;
  std::vector<ir::Symbol> scope_;  // Innermost last.
  Completion completion_;
  std::map<Key, Value> checked_;
};

}  // namespace weft::frontend
