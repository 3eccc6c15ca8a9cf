#include "codegen/passes/reuse_buffers.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/limits.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

struct Buffer {
  Symbol symbol;
  size_t start = 0;  // Positions in its block.
  size_t last_use = 0;
  bool is_small = false;  // It is meant for the stack.
  Expr size;              // Equal for buffers that are known to be equally large.
};

/// The size in bytes, over the values of the variables that name extents. It is only compared, so
/// it need not be a number that fits.
Expr size_of(const Allocate& allocation, const Substitution& variables) {
  Expr constants = constant(Scalar::F64, allocation.buffer.type().bytes());
  std::vector<Expr> factors;
  for (const Expr& extent : allocation.extents) {
    const auto named = extent.op() == Op::Var ? variables.find(extent.symbol()) : variables.end();
    if (const std::optional<int64_t> count = as_integer(extent)) {
      constants = real_constant(Scalar::F64, constants->real * static_cast<double>(*count));
    } else {
      factors.push_back(named != variables.end() ? named->second : extent);
    }
  }
  std::ranges::sort(factors, [](const Expr& a, const Expr& b) { return compare(a, b) < 0; });
  Expr size = constants;
  for (const Expr& factor : factors) {
    size = make(Op::Mul, {size, cast(Scalar::F64, factor)});
  }
  return size;
}

/// Each buffer takes the memory of an idle one of its own size, the one that was used last and may
/// still be in the cache. Failing that, it takes any that no later buffer would fit exactly.
void assign_memory(const std::vector<Buffer>& buffers, Replacements& replacements) {
  std::unordered_map<Expr, size_t, ExprHash> last_start;
  for (const Buffer& buffer : buffers) {
    last_start[buffer.size] = buffer.start;
  }
  std::multimap<size_t, const Buffer*> holders;  // Of memory, by last use.
  for (const Buffer& buffer : buffers) {
    auto chosen = holders.end();
    for (auto idle = holders.lower_bound(buffer.start); idle != holders.begin();) {
      const Buffer& other = *(--idle)->second;
      if (other.size == buffer.size) {
        chosen = idle;
        break;
      }
      const bool is_spare = last_start.at(other.size) < buffer.start || buffer.is_small;
      if (chosen == holders.end() && is_spare && other.is_small == buffer.is_small) {
        chosen = idle;
      }
    }
    if (chosen != holders.end()) {
      replacements[buffer.symbol] = chosen->second->symbol;
      holders.erase(chosen);
    }
    holders.emplace(buffer.last_use, &buffer);
  }
}

class Lifetimes {
 public:
  Replacements replacements;

  void visit(const Block& block) {
    std::vector<Buffer> buffers;
    std::map<Symbol, size_t> numbers;
    for (size_t position = 0; position < block.size(); ++position) {
      const Stmt& stmt = block[position];
      for_each_block(stmt, [&](const Block& inner) { visit(inner); });
      if (const auto* let = std::get_if<Let>(&stmt.node)) {
        variables_[let->name] = let->value;
      }
      if (!buffers.empty()) {
        for_each_use(stmt, [&](const Symbol& used, bool escapes) {
          if (const auto number = numbers.find(used); number != numbers.end()) {
            size_t& last_use = buffers[number->second].last_use;
            last_use = std::max(last_use, escapes ? block.size() : position);
          }
        });
      }
      if (const auto* allocation = std::get_if<Allocate>(&stmt.node)) {
        const Expr size = size_of(*allocation, variables_);
        const bool is_constant = size.op() == Op::Constant;
        if (!is_constant || size->real > register_file_bytes) {
          numbers[allocation->buffer] = buffers.size();
          buffers.push_back({allocation->buffer, position, position,
                             is_constant && size->real <= max_stack_buffer_bytes, size});
        }
      }
    }
    assign_memory(buffers, replacements);
  }

 private:
  /// A buffer escapes if its address is taken, and may then be used under another name.
  static void for_each_use(const Stmt& stmt, const std::function<void(const Symbol&, bool)>& use) {
    if (const auto* store = std::get_if<Store>(&stmt.node)) {
      use(store->buffer, false);
    }
    if (const auto* prefetch = std::get_if<Prefetch>(&stmt.node)) {
      use(prefetch->buffer, false);
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        if (node.symbol()) {
          use(node.symbol(), node.op() == Op::Var);
        }
        return true;
      });
    });
    for_each_block(stmt, [&](const Block& block) {
      for (const Stmt& inner : block) {
        for_each_use(inner, use);
      }
    });
  }

  Substitution variables_;
};

}  // namespace

Replacements reuse_buffers(const Block& block) {
  Lifetimes lifetimes;
  lifetimes.visit(block);
  return std::move(lifetimes.replacements);
}

}  // namespace weft::codegen
