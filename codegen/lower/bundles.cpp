#include "codegen/lower/bundles.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "codegen/sparse/levels.h"
#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"
#include "runtime/sparse_abi.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// The gathers fill the processor's window, so it would not get far ahead by itself.
constexpr int64_t entries_ahead = 1024;

template <class... Kinds>
bool is_one_of(const Stmt& stmt) {
  return (std::holds_alternative<Kinds>(stmt.node) || ...);
}

/// Lanes cannot have buffers of their own, so each buffer of one element becomes a variable.
void keep_in_variables(Block& block, std::map<Symbol, Symbol>& variables) {
  std::erase_if(block, is_one_of<Prefetch>);
  for (Stmt& stmt : block) {
    for_each_expr(stmt, [&](Expr& expr) {
      expr = replace(expr, [&](const Expr& node) {
        const bool is_kept = node.op() == Op::Load && variables.contains(node.symbol());
        return is_kept ? read(variables.at(node.symbol())) : Expr();
      });
    });
    const auto* buffer = std::get_if<Allocate>(&stmt.node);
    const auto* store = std::get_if<Store>(&stmt.node);
    const auto is_one = [](const Expr& extent) { return as_integer(extent) == 1; };
    if (buffer != nullptr && std::ranges::all_of(buffer->extents, is_one)) {
      const Symbol variable(buffer->buffer.name(), buffer->buffer.type());
      variables[buffer->buffer] = variable;
      stmt = {Declare{variable, constant(variable.type(), 0)}};
    } else if (store != nullptr && variables.contains(store->buffer)) {
      const Symbol& variable = variables.at(store->buffer);
      stmt = {Assign{variable, store->combine
                                   ? make(*store->combine, {read(variable), store->value})
                                   : store->value}};
    }
    for_each_block(stmt, [&](Block& inner) { keep_in_variables(inner, variables); });
  }
}

/// The one loop of a body whose statements can all run in lanes, or null.
For* only_walk(Block& body) {
  std::vector<For*> loops;
  bool is_plain = true;
  const std::function<void(Block&, bool)> visit = [&](Block& block, bool is_in_loop) {
    for (Stmt& stmt : block) {
      auto* loop = std::get_if<For>(&stmt.node);
      if (loop != nullptr) {
        loops.push_back(loop);
      }
      is_plain &= is_one_of<Let, Declare, Assign, Branch, For, Comment>(stmt) ||
                  (is_one_of<Store>(stmt) && !is_in_loop);
      for_each_expr(stmt, [&](const Expr& expr) { is_plain &= !contains(expr, Op::Call); });
      for_each_block(stmt, [&](Block& inner) { visit(inner, is_in_loop || loop != nullptr); });
    }
  };
  visit(body, false);
  return is_plain && loops.size() == 1 && loops[0]->kind == LoopKind::Serial ? loops[0] : nullptr;
}

/// A lane whose row has ended runs on over padding, and keeps its variables as they are.
void assign_only_if(const Expr& is_active, Block& block) {
  for (Stmt& stmt : block) {
    if (auto* assign = std::get_if<Assign>(&stmt.node)) {
      assign->value = make(Op::Select, {is_active, assign->value, read(assign->name)});
    }
    for_each_block(stmt, [&](Block& inner) { assign_only_if(is_active, inner); });
  }
}

/// The arrays of a `weft_rt_bundles`, as buffers.
struct BundleArrays {
  BundleArrays(const Expr& handle, const std::string& matrix, Type index_type, Type value_type,
               Block& block) {
    const Symbol pointers(matrix + "_bundles", Scalar::Handle);
    const Symbol numbers(matrix + "_bundle_sizes", Scalar::Index);
    block.push_back({Let{pointers, handle}});
    block.push_back({Let{numbers, address_of(pointers)}});
    const auto array = [&](const char* name, Type type, size_t offset) {
      const Symbol buffer(matrix + name, type);
      block.push_back({Let{buffer, load(pointers, field_at(offset))}});
      return buffer;
    };
    tasks = named("tasks", load(numbers, field_at(offsetof(weft_rt_bundles, tasks))), block);
    task_bundles = array("_task_bundles", Scalar::Index, offsetof(weft_rt_bundles, task_bundles));
    task_rows = array("_task_rows", Scalar::Index, offsetof(weft_rt_bundles, task_rows));
    steps = array("_steps", Scalar::Index, offsetof(weft_rt_bundles, bundle_steps));
    lone_rows = array("_lone_rows", Scalar::Index, offsetof(weft_rt_bundles, lone_rows));
    rows = array("_rows", index_type, offsetof(weft_rt_bundles, rows));
    lengths = array("_lengths", index_type, offsetof(weft_rt_bundles, lengths));
    coordinates = array("_bundled_coordinates", index_type, offsetof(weft_rt_bundles, coordinates));
    values = array("_bundled_values", value_type, offsetof(weft_rt_bundles, values));
  }

  Expr tasks;
  Symbol task_bundles, task_rows, steps, lone_rows, rows, lengths, coordinates, values;
};

class Bundler {
 public:
  explicit Bundler(PrepareStep& prepare_step) : prepare_step_(prepare_step) {}

  void visit(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      note_values(stmt);
      for_each_block(stmt, [&](Block& inner) { visit(inner); });
      auto* loop = std::get_if<For>(&stmt.node);
      const int64_t lanes = loop != nullptr ? std::exchange(loop->rows_per_bundle, 0) : 0;
      if (lanes == 0 || loop->kind != LoopKind::Parallel || !bundle(*loop, lanes, result)) {
        result.push_back(std::move(stmt));
      }
    }
    block = std::move(result);
  }

 private:
  /// What a walk reads at its position.
  struct Row {
    Symbol starts;
    Symbol values;  // If it reads them.
    Expr descriptor;
  };

  void note_values(const Stmt& stmt) {
    if (const auto* let = std::get_if<Let>(&stmt.node)) {
      values_[let->name] = let->value;
    }
  }

  /// Looks through a variable.
  Expr value_of(const Expr& expr) const {
    const auto found = expr.op() == Op::Var ? values_.find(expr.symbol()) : values_.end();
    return found != values_.end() ? found->second : expr;
  }

  std::optional<SparseArray> array_of(const Symbol& buffer) const {
    return as_sparse_array(value_of(address_of(buffer)));
  }

  std::optional<Row> row_of(const For& walk, const Symbol& row) const {
    const Expr begin = value_of(walk.begin);
    const Symbol starts = begin.op() == Op::Cast ? begin.arg(0).symbol() : Symbol();
    const std::optional<SparseArray> level = starts ? array_of(starts) : std::nullopt;
    if (!level || level->level != 1 || level->which != WEFT_RT_STARTS ||
        begin != load_index(starts, var(row)) ||
        value_of(walk.end) != load_index(starts, var(row) + 1)) {
      return std::nullopt;
    }
    Row found{starts, {}, level->descriptor};
    bool reads_only_entries = true;
    const auto consider = [&](const Expr& node) {
      const bool is_at_position = node.op() == Op::Load && node.arg(0) == var(walk.index);
      const auto array = is_at_position ? array_of(node.symbol()) : std::nullopt;
      const bool is_own = array && array->descriptor == level->descriptor;
      if (is_own && array->which == WEFT_RT_VALUES) {
        found.values = node.symbol();
        reads_only_entries &= array->level == 2;
        return false;
      }
      reads_only_entries &= node != var(walk.index);
      return !is_own || array->level != 1 || array->which != WEFT_RT_COORDINATES;
    };
    for_each_stmt(walk.body, [&](const Stmt& stmt) {
      for_each_expr(stmt, [&](const Expr& expr) { ir::walk(expr, consider); });
    });
    return reads_only_entries ? std::optional(found) : std::nullopt;
  }

  /// Gives the `weft_rt_bundles`, unless the matrix or the range is not known ahead.
  Expr prepared(const For& rows, const Row& row, int64_t lanes) {
    // The copy of a `const` matrix is found in a prepared buffer.
    const Expr source = value_of(row.descriptor);
    const Symbol made("bundles", Scalar::Handle);
    const Symbol kept(matrix_name(row.starts) + "_bundles_descriptor", Scalar::Handle);
    Block block{{Allocate{kept, {index_constant(1)}}}};
    bind_or_fail(made, "weft_rt_bundle_rows",
                 {prepare_step_.arena(), source.op() == Op::Load ? source : row.descriptor,
                  rows.begin, rows.end, int32(lanes), int32(row.values ? 1 : 0)},
                 block);
    block.push_back({Store{kept, index_constant(0), address_of(made)}});
    return prepare_step_.obstacle_in(block)
               ? Expr()
               : load(prepare_step_.add(std::move(block)), index_constant(0));
  }

  bool bundle(const For& rows, int64_t lanes, Block& out) {
    Block body = rows.body;
    std::map<Symbol, Symbol> variables;
    keep_in_variables(body, variables);
    For* walk = only_walk(body);
    const std::optional<Row> row = walk != nullptr ? row_of(*walk, rows.index) : std::nullopt;
    const Expr handle = row ? prepared(rows, *row, lanes) : Expr();
    if (!handle) {
      return false;
    }
    const BundleArrays arrays(handle, matrix_name(row->starts), row->starts.type(),
                              (row->values ? row->values : row->starts).type(), out);
    const Symbol task("task", Scalar::Index);
    const auto over = [](const char* name, const Symbol& starts, const Symbol& owner) {
      return For{Symbol(name, Scalar::Index), load(starts, var(owner)),
                 load(starts, var(owner) + 1)};
    };

    For bundles = over("bundle", arrays.task_bundles, task);
    For steps = over("step", arrays.steps, bundles.index);
    steps.begin = named("first_step", steps.begin, bundles.body);
    steps.end = named("last_step", steps.end, bundles.body);
    For each{Symbol(rows.index.name() + "_lane", Scalar::Index),
             index_constant(0),
             index_constant(lanes),
             LoopKind::Vectorized,
             {},
             lanes};
    const Expr place = (var(bundles.index) * lanes) + var(each.index);
    each.body.push_back({Let{rows.index, load_index(arrays.rows, place)}});
    const Expr length = named("length", load(arrays.lengths, place), each.body);
    steps.body = at_slot(*walk, (var(steps.index) * lanes) + var(each.index), *row, arrays);
    assign_only_if(less(cast(length.type().scalar, var(steps.index) - steps.begin), length),
                   steps.body);
    const Expr ahead = (var(steps.index) * lanes) + entries_ahead;
    steps.body.push_back({Prefetch{arrays.coordinates, ahead}});
    if (row->values) {
      steps.body.push_back({Prefetch{arrays.values, ahead}});
    }
    *walk = std::move(steps);
    append(each.body, std::move(body));
    bundles.body.push_back({std::move(each)});

    For alone = over("alone", arrays.task_rows, task);
    alone.body = rows.body;
    alone.body.insert(alone.body.begin(),
                      {Let{rows.index, load(arrays.lone_rows, var(alone.index))}});

    For tasks{task, index_constant(0), arrays.tasks, LoopKind::Parallel, clone({{bundles}})};
    append(tasks.body, clone({{alone}}));
    tasks.entries_per_task = WEFT_RT_BUNDLED_TASK / lanes;
    out.push_back({std::move(tasks)});
    return true;
  }

  /// The body of the walk, reading its entry from the bundles.
  static Block at_slot(const For& walk, const Expr& slot, const Row& row,
                       const BundleArrays& arrays) {
    const auto moved = [&](const Expr& node) {
      return node.op() == Op::Load && node.arg(0) == var(walk.index)
                 ? load(node.symbol() == row.values ? arrays.values : arrays.coordinates, slot)
                 : Expr();
    };
    const std::function<void(Block&)> visit = [&](Block& block) {
      for (Stmt& stmt : block) {
        for_each_expr(stmt, [&](Expr& expr) { expr = replace(expr, moved); });
        for_each_block(stmt, visit);
      }
    };
    Block body = walk.body;
    visit(body);
    return body;
  }

  PrepareStep& prepare_step_;
  std::map<Symbol, Expr> values_;
};

}  // namespace

Block bundle_rows(Block block, PrepareStep& prepare_step) {
  Bundler(prepare_step).visit(block);
  return block;
}

}  // namespace weft::codegen
