#include "codegen/sparse/device_assembly.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codegen/sparse/device_list.h"
#include "codegen/sparse/levels.h"
#include "codegen/sparse/numbering.h"
#include "codegen/sparse/runtime_calls.h"
#include "codegen/sparse/slice.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// The call of `function` that a Let or an Evaluate consists of, or nothing.
Expr call_in(const Stmt& stmt, std::string_view function) {
  const auto* let = std::get_if<Let>(&stmt.node);
  const auto* evaluate = std::get_if<Evaluate>(&stmt.node);
  const Expr value = let != nullptr ? let->value : evaluate != nullptr ? evaluate->call : Expr();
  return value && value.op() == Op::Call && value.symbol().name() == function ? value : Expr();
}

bool is_call_on(const Stmt& stmt, std::string_view function, const Symbol& subject) {
  const Expr found = call_in(stmt, function);
  return found && found.arg(0).symbol() == subject;
}

/// Replaces each statement that passes `test`, at any depth, by what `rule` makes of it.
void replace_each(Block& block, const std::function<bool(const Stmt&)>& test,
                  const std::function<Block(const Stmt&)>& rule) {
  Block result;
  for (Stmt& stmt : block) {
    if (test(stmt)) {
      append(result, rule(stmt));
    } else {
      for_each_block(stmt, [&](Block& inner) { replace_each(inner, test, rule); });
      result.push_back(std::move(stmt));
    }
  }
  block = std::move(result);
}

Block extract(Block& block, const std::function<bool(const Stmt&)>& test) {
  Block taken;
  replace_each(block, test, [&](const Stmt& stmt) {
    taken.push_back(stmt);
    return Block();
  });
  return taken;
}

bool is_append(const Stmt& stmt) {
  return static_cast<bool>(call_in(stmt, append_marker));
}

void drop_appends(Block& block) {
  extract(block, is_append);
}

/// How many of a nest's first statements can run once for all its passes: they hold no marker, and
/// the rest changes nothing that they declare.
size_t shared_start(const Block& nest) {
  std::set<Symbol> written;
  std::vector<bool> must_repeat(nest.size());
  bool is_past = false;
  for (size_t position = 0; position < nest.size(); ++position) {
    for_each_stmt({nest[position]}, [&](const Stmt& stmt) {
      is_past = is_past || is_append(stmt) || call_in(stmt, row_marker);
    });
    must_repeat[position] = is_past;
  }
  size_t start = nest.size();
  for (size_t position = nest.size(); position-- > 0;) {
    const Symbol declared = declared_symbol(nest[position]);
    if (must_repeat[position] || (declared && written.contains(declared))) {
      for (; start > position; --start) {
        for_each_stmt({nest[start - 1]},
                      [&](const Stmt& stmt) { written.insert(written_symbol(stmt)); });
      }
    }
  }
  return start;
}

class NestAssembler {
 public:
  /// Everything is appended to `out`.
  NestAssembler(Block nest, Expr arena, Block& out)
      : nest_(std::move(nest)), arena_(std::move(arena)), out_(out) {}

  /// `used_later` are the variables of the nest that have to outlast it.
  void assemble(const Symbol& list, std::set<Symbol> used_later) {
    const Block totals = extract(nest_, [](const Stmt& stmt) {
      return static_cast<bool>(call_in(stmt, "weft_rt_gpu_start_totals"));
    });
    append(out_, totals);
    const auto start = nest_.begin() + static_cast<ptrdiff_t>(shared_start(nest_));
    std::move(nest_.begin(), start, std::back_inserter(out_));
    nest_.erase(nest_.begin(), start);
    for (const Stmt& stmt : totals) {
      add_up(declared_symbol(stmt));
    }
    const Expr count = number_appends(list);
    out_.push_back(
        {Evaluate{call(Scalar::Index, "weft_rt_gpu_extend", {address_of(list), count})}});
    store_entries(nest_, list, index_constant(0), {}, out_);
    append(out_, slice(std::move(nest_), std::move(used_later)));
  }

 private:
  Numbering numbering(const Symbol& list) {
    return {nest_, out_, arena_, list.name(), drop_appends};
  }

  /// Gives each append to `list` its slot as one more argument, and gives how many there are.
  Expr number_appends(const Symbol& list) {
    std::set<Symbol> slots;
    replace_each(
        nest_, [&](const Stmt& stmt) { return is_call_on(stmt, append_marker, list); },
        [&](const Stmt& stmt) {
          const Symbol slot = *slots.emplace("slot", Scalar::Index).first;
          std::vector<Expr> args = call_in(stmt, append_marker).args();
          args.push_back(var(slot));
          return Block{Numbering::site(slot, index_constant(1)),
                       {Evaluate{call(Scalar::I32, std::string(append_marker), std::move(args))}}};
        });
    return numbering(list).number(std::move(slots));
  }

  /// Turns the appends to `list` into stores, of the `room` entries from `first` on, or with no
  /// `room` of all. The list's arrays are declared in `before`.
  static void store_entries(Block& nest, const Symbol& list, const Expr& first, const Expr& room,
                            Block& before) {
    std::vector<Symbol> arrays;
    const auto stores_for = [&](const Stmt& stmt) {
      const std::vector<Expr> args = call_in(stmt, append_marker).args();
      const std::span<const Expr> fields(args.begin() + 1, args.end() - 1);
      const Expr slot = args.back() - first;
      Block stores;
      for (size_t level = 0; level < fields.size(); ++level) {
        if (level == arrays.size()) {
          const bool is_value = level + 1 == fields.size();
          arrays.emplace_back(
              list.name() + (is_value ? "_values" : "_coordinates" + std::to_string(level)),
              fields[level].type());
          before.push_back(
              {Let{arrays.back(), call(Scalar::Handle, "weft_rt_gpu_new_entries",
                                       {address_of(list), int32(static_cast<int64_t>(level))})}});
        }
        // No two entries have one slot, so no barrier need come between these stores.
        stores.push_back(
            {Store{.buffer = arrays[level], .index = slot, .value = fields[level], .owner = list}});
      }
      return guarded(room ? make(Op::InRange, {slot, room}) : boolean(true), std::move(stores));
    };
    replace_each(
        nest, [&](const Stmt& stmt) { return is_call_on(stmt, append_marker, list); }, stores_for);
  }

  /// Lists and combines all the terms of one DeviceTotals, so that the nest need only read them.
  void add_up(const Symbol& list) {
    std::set<Symbol> rows;
    replace_each(
        nest_, [&](const Stmt& stmt) { return is_call_on(stmt, row_marker, list); },
        [&](const Stmt& stmt) {
          return Block{
              Numbering::site(*rows.insert(declared_symbol(stmt)).first, index_constant(1))};
        });
    const Expr row_count = numbering(list).number(std::move(rows), true);
    const Expr term_count = number_appends(list);

    const Symbol done("terms_done", Scalar::Index);
    While batches{less(read(done), term_count)};
    const Expr first = named("first_term", read(done), batches.body);
    const Expr room = named(
        "room", call(Scalar::Index, "weft_rt_gpu_extend", {address_of(list), term_count - first}),
        batches.body);
    Block terms = nest_;
    store_entries(terms, list, first, room, batches.body);
    drop_appends(terms);
    append(batches.body, clone(slice(std::move(terms))));
    batches.body.push_back({Assign{done, first + room}});
    append(out_, {{Declare{done, index_constant(0)}},
                  {std::move(batches)},
                  {Evaluate{call(Scalar::I32, "weft_rt_gpu_finish_totals",
                                 {address_of(list), row_count})}}});

    extract(nest_, [&](const Stmt& stmt) { return is_call_on(stmt, append_marker, list); });
    std::set<Symbol> tensors;
    append(out_, extract(nest_, [&](const Stmt& stmt) {
             if (is_call_on(stmt, "weft_rt_gpu_listed", list)) {
               return tensors.insert(declared_symbol(stmt)).second;
             }
             const auto* let = std::get_if<Let>(&stmt.node);
             return let != nullptr && as_sparse_array(let->value) &&
                    tensors.contains(let->value.arg(0).symbol());
           }));
  }

  Block nest_;
  Expr arena_;
  Block& out_;
};

std::set<Symbol> symbols_used(const Block& block) {
  std::set<Symbol> symbols;
  for_each_stmt(block, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        symbols.insert(node.symbol());
        return true;
      });
    });
  });
  return symbols;
}

void assemble_each(Block& block) {
  Block out;
  for (auto stmt = block.begin(); stmt != block.end();) {
    const Expr start = call_in(*stmt, "weft_rt_gpu_start_list");
    const Symbol list = declared_symbol(*stmt);
    for_each_block(*stmt, assemble_each);
    out.push_back(std::move(*stmt++));
    if (start) {
      const auto finish = std::find_if(stmt, block.end(), [&](const Stmt& later) {
        return is_call_on(later, "weft_rt_gpu_finish_list", list);
      });
      NestAssembler({stmt, finish}, start.arg(0), out)
          .assemble(list, symbols_used({finish, block.end()}));
      stmt = finish;
    }
  }
  block = std::move(out);
}

}  // namespace

Block assemble_on_device(Block block) {
  assemble_each(block);
  return clone(block);  // New symbols, so that inner ones are again the newer.
}

}  // namespace weft::codegen
