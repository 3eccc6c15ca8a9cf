#include "codegen/sparse/slice.h"

#include <algorithm>
#include <utility>

#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

template <typename... Nodes>
bool is(const Stmt& stmt) {
  return (std::holds_alternative<Nodes>(stmt.node) || ...);
}

class Slicer {
 public:
  Slicer(const Block& block, std::set<Symbol> wanted) : symbols_(std::move(wanted)) {
    for_each_stmt(block, [&](const Stmt& stmt) { own_.insert(declared_symbol(stmt)); });
    for (size_t before = SIZE_MAX; before != symbols_.size() + statements_.size();) {
      before = symbols_.size() + statements_.size();
      mark(block, false);
    }
  }

  /// Statements are known by their addresses, so each moves only once it has been looked up.
  void sweep(Block& block) const {
    Block kept;
    for (Stmt& stmt : block) {
      if (statements_.contains(&stmt) || is<Comment>(stmt)) {
        for_each_block(stmt, [&](Block& inner) { sweep(inner); });
        kept.push_back(std::move(stmt));
      }
    }
    block = std::move(kept);
  }

 private:
  /// Gives whether any of it is needed. A Break is, if its loop is.
  bool mark(const Block& block, bool loop_is_needed) {
    bool any = false;
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
      const bool inner_loop_is_needed =
          is<For, While>(*stmt) ? statements_.contains(&*stmt) : loop_is_needed;
      bool is_needed = is<Break>(*stmt) ? loop_is_needed : has_needed_effect(*stmt);
      for_each_block(*stmt,
                     [&](const Block& inner) { is_needed |= mark(inner, inner_loop_is_needed); });
      if (is_needed && statements_.insert(&*stmt).second) {
        need_operands_of(*stmt);
      }
      any = any || is_needed;
    }
    return any;
  }

  bool has_needed_effect(const Stmt& stmt) const {
    if (const Symbol written = written_symbol(stmt)) {
      return symbols_.contains(written) || !own_.contains(written);
    }
    const Symbol declared = declared_symbol(stmt);
    return declared ? symbols_.contains(declared) : is<Evaluate, Fail, Return>(stmt);
  }

  void need_operands_of(const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        symbols_.insert(node.symbol());
        return true;
      });
    });
  }

  std::set<Symbol> own_;
  std::set<Symbol> symbols_;
  std::set<const Stmt*> statements_;
};

}  // namespace

Symbol written_symbol(const Stmt& stmt) {
  if (const auto* store = std::get_if<Store>(&stmt.node)) {
    return store->buffer;
  }
  const auto* assign = std::get_if<Assign>(&stmt.node);
  return assign != nullptr ? assign->name : Symbol();
}

Block slice(Block block, std::set<Symbol> wanted) {
  Slicer(block, std::move(wanted)).sweep(block);
  return block;
}

}  // namespace weft::codegen
