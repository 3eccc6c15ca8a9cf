#include "codegen/passes/known_entries.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "codegen/sparse/levels.h"
#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/interpreter/value.h"
#include "ir/known_entries.h"
#include "ir/traverse_loops.h"
#include "runtime/sparse_abi.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// For one matrix, counted as operations on registers.
constexpr int64_t most_instructions = 4 * KnownEntries::most;

/// One array of the matrix.
struct Array {
  const std::string* bytes = nullptr;
  std::optional<Let> binding;

  Type type() const { return binding->name.type(); }
  int64_t size() const { return std::ssize(*bytes) / type().bytes(); }
  Expr at(int64_t position) const {
    return interpreter::to_constant(type(), interpreter::load(type(), bytes->data(), position));
  }
  bool is_read_by(const Expr& node) const {
    return node.op() == Op::Load && node.symbol() == binding->name;
  }
};

std::string digits_of(const std::string& bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) {
    digits += {static_cast<char>('a' + byte / 16), static_cast<char>('a' + byte % 16)};
  }
  return digits;
}

class RowWriter {
 public:
  RowWriter(const Tensor& tensor, const Target& target)
      : tensor_(tensor.symbol),
        target_(target),
        is_same_(tensor.symbol.name() + "_is_known", Scalar::Bool),
        starts_{&tensor.known_entries->starts},
        coordinates_{&tensor.known_entries->coordinates},
        values_{&tensor.known_entries->values} {}

  void run(LoweredKernel& kernel) {
    visit(kernel.run);
    if (instructions_left_ == most_instructions) {
      return;
    }
    Expr is_same = boolean(true);
    for (const Array* array : {&starts_, &coordinates_, &values_}) {
      const Expr holds = call(Scalar::I32, "weft_rt_holds",
                              {array->binding->value, text(digits_of(*array->bytes))});
      is_same = both(is_same, cast(Scalar::Bool, holds));
    }
    kernel.prepared.push_back({is_same_, {index_constant(1)}});
    kernel.prepare.push_back({Store{is_same_, index_constant(0), is_same}});
  }

 private:
  void visit(Block& block) {
    for (Stmt& stmt : block) {
      if (const auto* let = std::get_if<Let>(&stmt.node)) {
        remember(*let);
      }
      if (const auto* loop = std::get_if<For>(&stmt.node);
          loop != nullptr && is_affordable(*loop)) {
        const Expr has_every_row = both(less_equal(index_constant(0), loop->begin),
                                        less(loop->end, index_constant(starts_.size())));
        stmt = {Branch{
            both(has_every_row, load(is_same_, index_constant(0))), all_rows(*loop), {stmt}}};
      } else {
        for_each_block(stmt, [&](Block& inner) { visit(inner); });
      }
    }
  }

  void remember(const Let& let) {
    if (!as_sparse_array(let.value)) {
      lets_[let.name] = let.value;
    } else if (let.value.arg(0).symbol() == tensor_) {
      const int64_t which = let.value.arg(2)->integer;
      (which == WEFT_RT_STARTS   ? starts_
       : which == WEFT_RT_VALUES ? values_
                                 : coordinates_)
          .binding = let;
    }
  }

  /// The subscript of `starts` that a bound is read at.
  Expr start_at(Expr bound) const {
    while (bound.op() == Op::Cast || (bound.op() == Op::Var && lets_.contains(bound.symbol()))) {
      bound = bound.op() == Op::Cast ? bound.arg(0) : lets_.at(bound.symbol());
    }
    return starts_.is_read_by(bound) && !contains(bound, Op::Read) ? bound.arg(0) : Expr();
  }

  /// Empty unless the loop walks one whole row.
  Expr row_of(const For& loop) const {
    if (!starts_.binding || !coordinates_.binding || !values_.binding ||
        loop.kind != LoopKind::Serial || breaks_out(loop.body)) {
      return {};
    }
    const Expr row = start_at(loop.begin);
    const Expr next = start_at(loop.end);
    return row && next && !row->reads_memory && as_integer(next - row) == 1 ? row : Expr();
  }

  /// The instructions that writing a loop out takes, for each row and for each entry.
  struct Cost {
    int64_t of_row = 0;
    int64_t of_entry = 0;
    /// Not if it has masks, or if an entry serves several registers: the loop then costs little,
    /// and its body is decoded once.
    bool is_plain = true;
  };

  void add_cost(const Block& block, const Symbol& index, bool is_in_walk, Cost& cost) {
    for (const Stmt& stmt : block) {
      if (const auto* let = std::get_if<Let>(&stmt.node)) {
        remember(*let);
      }
      const auto* loop = std::get_if<For>(&stmt.node);
      const Expr row = loop != nullptr ? row_of(*loop) : Expr();
      const bool walks = row && row == var(index);
      cost.is_plain &= loop == nullptr || (loop->kind == LoopKind::Serial && !is_in_walk);
      for_each_expr(stmt, [&](const Expr& expr) {
        walk(expr, [&](const Expr& node) {
          const bool is_work = !node.args().empty() && !node.type().is_index() &&
                               node.op() != Op::Load && node.op() != Op::Broadcast;
          const int64_t bytes = int64_t{node.type().lanes} * node.type().bytes();
          const int64_t registers = is_work ? ceil_divide(bytes, target_.vector_bytes) : 0;
          (is_in_walk ? cost.of_entry : cost.of_row) += registers;
          cost.is_plain &= !is_in_walk || registers <= 1;
          return cost.is_plain &= node.op() != Op::Load || node.args().size() == 1;
        });
      });
      for_each_block(
          stmt, [&](const Block& inner) { add_cost(inner, index, is_in_walk || walks, cost); });
    }
  }

  /// Whether it is a loop over rows that the code has room for, which it then takes.
  bool is_affordable(const For& rows) {
    if (rows.kind != LoopKind::Serial || breaks_out(rows.body) || rows.begin->reads_memory ||
        rows.end->reads_memory) {
      return false;
    }
    Cost cost;
    add_cost(rows.body, rows.index, false, cost);
    if (!cost.is_plain || cost.of_entry == 0) {  // With no walk, the arrays may be unbound.
      return false;
    }
    const int64_t instructions =
        cost.of_entry * values_.size() + (cost.of_row + 1) * starts_.size();
    if (instructions > instructions_left_) {
      return false;
    }
    instructions_left_ -= instructions;
    return true;
  }

  /// The test around each row also keeps LLVM from holding one's loads for another.
  Block all_rows(const For& rows) {
    Block block;
    for (int64_t row = 0; row + 1 < starts_.size(); ++row) {
      const Expr index = index_constant(row);
      Block body = clone(rows.body, {{rows.index, index}});
      write_out_walks(body, row);
      append(block,
             guarded(both(less_equal(rows.begin, index), less(index, rows.end)), std::move(body)));
    }
    return block;
  }

  void write_out_walks(Block& block, int64_t row) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (const auto* let = std::get_if<Let>(&stmt.node)) {
        remember(*let);
      }
      const auto* loop = std::get_if<For>(&stmt.node);
      if (const Expr walked = loop != nullptr ? row_of(*loop) : Expr();
          !walked || as_integer(walked) != row) {
        for_each_block(stmt, [&](Block& inner) { write_out_walks(inner, row); });
        block.push_back(std::move(stmt));
        continue;
      }
      for (int64_t entry = starts_.at(row)->integer; entry < starts_.at(row + 1)->integer;
           ++entry) {
        append(block, with_constants(clone(loop->body, {{loop->index, index_constant(entry)}})));
      }
    }
  }

  Block with_constants(Block body) const {
    std::erase_if(body,
                  [](const Stmt& stmt) { return std::holds_alternative<Prefetch>(stmt.node); });
    const auto known = [&](const Expr& node) {
      for (const Array* array : {&coordinates_, &values_}) {
        const int64_t position =
            array->is_read_by(node) ? as_integer(node.arg(0)).value_or(-1) : -1;
        if (position >= 0 && position < array->size()) {
          return array->at(position);
        }
      }
      return node;
    };
    for (Stmt& stmt : body) {
      for_each_expr(stmt, [&](Expr& expr) { expr = rewrite(expr, known); });
    }
    return body;
  }

  Symbol tensor_;
  const Target& target_;
  Symbol is_same_;
  Array starts_;
  Array coordinates_;
  Array values_;
  std::map<Symbol, Expr> lets_;
  int64_t instructions_left_ = most_instructions;
};

}  // namespace

LoweredKernel with_known_entries(LoweredKernel kernel, const Program& program,
                                 const Target& target) {
  for (const Symbol& parameter : program.parameters) {
    if (const Tensor& tensor = program.tensor(parameter); tensor.known_entries) {
      RowWriter(tensor, target).run(kernel);
    }
  }
  return kernel;
}

}  // namespace weft::codegen
