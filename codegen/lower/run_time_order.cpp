// A depth-first search. The element on top of a stack looks at what it reads: it is computed if all
// of that is done, and otherwise puts the rest on top of itself. The stack is a doubly linked list
// through the elements, so one that already waits further down can move up, and is there only once.
//
// That is serial, so a GPU first works in rounds: all elements look at what they read, and then all
// that lack nothing are computed. The search takes over if the rounds come to a halt.
#include "codegen/lower/run_time_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "ir/traverse_loops.h"
#include "runtime/include/weft/status.h"

namespace weft::codegen {
namespace {

using namespace ir;
using schedule::Stage;

/// Rounds that finish fewer elements are slower than the search, unless they are nearly through.
constexpr int64_t least_in_round = 4;
constexpr int64_t nearly_through = 1024;

enum class Progress : uint8_t { Unseen, Waiting, Begun, Done };

Expr value_of(Progress progress) {
  return constant(Scalar::U8, static_cast<int64_t>(progress));
}

/// The elements of all members are numbered together, from 1. Number 0 is the stack's bottom.
struct Numbering {
  const Stage* member = nullptr;
  Expr first;
  Expr count;
  std::vector<Expr> extents;
  std::vector<Expr> strides;
};

/// One element of a member.
struct Point {
  std::vector<Expr> subscripts;
  Expr value;
};

class OrderWriter {
 public:
  OrderWriter(const schedule::Pipeline& pipeline, const std::vector<const Stage*>& members,
              const Memory& memory, Block at_cycle = {})
      : pipeline_(pipeline), memory_(memory), at_cycle_(std::move(at_cycle)) {
    for (const Stage* member : members) {
      Numbering numbering{member, end_, index_constant(1)};
      for (const Interval& range : pipeline.domains.at(member->tensor)) {
        numbering.extents.push_back(maximum(range.end - range.begin, index_constant(0)));
        numbering.count = numbering.count * numbering.extents.back();
      }
      numbering.strides = compact_strides(numbering.extents);
      end_ = end_ + numbering.count;
      numberings_.emplace(member->tensor, std::move(numbering));
    }
  }

  Block write(bool has_rounds) {
    Block block{{Comment{"find the order at run time"}}};
    for (const Symbol& buffer : {progress_, below_, above_}) {
      block.push_back({Allocate{buffer, {end_}}});
    }
    const Symbol cleared("element", Scalar::Index);
    block.push_back({For{cleared,
                         index_constant(0),
                         end_,
                         has_rounds ? LoopKind::Parallel : LoopKind::Serial,
                         {{Store{progress_, var(cleared), value_of(Progress::Unseen)}}}}});
    const Expr is_unfinished = has_rounds ? add_rounds(block) : boolean(true);
    append(block, guarded(is_unfinished, search_all()));
    return block;
  }

 private:
  Block search_all() {
    const Symbol start("start", Scalar::Index);
    Block search = guarded(is(var(start), Progress::Unseen), push(var(start)));
    search.push_back({While{less(index_constant(0), read(top_)), visit_top()}});
    return {{Declare{top_, index_constant(0)}},
            {For{start, index_constant(1), end_, LoopKind::Serial, std::move(search)}}};
  }

  /// Gives the condition under which they have left some elements.
  Expr add_rounds(Block& block) {
    const Symbol ready("ready", Scalar::Bool);
    const Symbol finished("finished", Scalar::I64);
    const Symbol left("left", Scalar::Index);
    const Symbol gain("gain", Scalar::Index);
    const Expr zero = index_constant(0);
    append(block, {{Allocate{ready, {end_}}},
                   {Allocate{finished, {}}},
                   {Store{finished, zero, constant(Scalar::I64, 0)}},
                   {Declare{left, end_ - 1}},
                   {Declare{gain, index_constant(least_in_round)}}});
    Block round;
    is_in_round_ = true;
    for (const auto& [tensor, numbering] : numberings_) {
      round.push_back(for_each_undone(numbering, [&](const Expr& element, const Point& point) {
        Block look{{Declare{missing_, zero}}};
        append(look, scan_afresh(point.value));
        look.push_back({Store{ready, element, make(Op::Equal, {read(missing_), zero})}});
        return look;
      }));
    }
    is_in_round_ = false;
    for (const auto& [tensor, numbering] : numberings_) {
      round.push_back(for_each_undone(numbering, [&](const Expr& element, const Point& point) {
        Block work = compute(numbering, element, point);
        work.push_back({Store{finished, zero, constant(Scalar::I64, 1), {}, Op::Add, true}});
        return guarded(load(ready, element), std::move(work));
      }));
    }
    const Symbol remaining("remaining", Scalar::Index);
    round.push_back({Let{remaining, end_ - 1 - cast(Scalar::Index, load(finished, zero))}});
    round.push_back({Assign{gain, read(left) - var(remaining)}});
    round.push_back({Assign{left, var(remaining)}});
    const Expr is_worth_it =
        either(less_equal(index_constant(least_in_round), read(gain)),
               both(less(zero, read(gain)), less(read(left), index_constant(nearly_through))));
    block.push_back({While{both(less(zero, read(left)), is_worth_it), std::move(round)}});
    return less(zero, read(left));
  }

  Stmt for_each_undone(const Numbering& numbering,
                       const std::function<Block(const Expr&, const Point&)>& body) const {
    const Symbol number("element", Scalar::Index);
    const Expr element = numbering.first + var(number);
    Block block;
    const Point point = locate(numbering, element, block);
    append(block, body(element, point));
    return {For{number, index_constant(0), numbering.count, LoopKind::Parallel,
                guarded(negation(is(element, Progress::Done)), std::move(block))}};
  }

  Expr is(const Expr& element, Progress progress) const {
    return make(Op::Equal, {load(progress_, element), value_of(progress)});
  }

  Block push(const Expr& element) const {
    return {{Store{below_, element, read(top_)}},
            {Store{above_, read(top_), element}},
            {Store{progress_, element, value_of(Progress::Waiting)}},
            {Assign{top_, element}}};
  }

  Block unlink(const Expr& element) const {
    const Symbol under("under", Scalar::Index);
    const Expr over = load(above_, element);
    return {{Let{under, load(below_, element)}},
            {Branch{make(Op::Equal, {read(top_), element}),
                    {{Assign{top_, var(under)}}},
                    {{Store{above_, var(under), over}}, {Store{below_, over, var(under)}}}}}};
  }

  Block visit_top() {
    const Symbol element("element", Scalar::Index);
    Block block{{Let{element, read(top_)}},
                {Store{progress_, var(element), value_of(Progress::Begun)}},
                {Declare{missing_, index_constant(0)}}};
    for (const auto& [tensor, numbering] : numberings_) {
      const Expr number = var(element) - numbering.first;
      append(block,
             guarded(both(less_equal(index_constant(0), number), less(number, numbering.count)),
                     visit(numbering, var(element))));
    }
    return block;
  }

  /// Declares the element's indices in `block`.
  Point locate(const Numbering& numbering, const Expr& element, Block& block) const {
    const Stage& member = *numbering.member;
    Substitution indices;
    std::vector<Expr> subscripts;
    for (size_t d = 0; d < member.indices.size(); ++d) {
      const Expr quotient = make(Op::FloorDiv, {element - numbering.first, numbering.strides[d]});
      const Expr offset = d == 0 ? quotient : make(Op::Mod, {quotient, numbering.extents[d]});
      const Symbol index(member.indices[d].index.name(), Scalar::Index);
      block.push_back({Let{index, pipeline_.domains.at(member.tensor)[d].begin + offset}});
      subscripts.push_back(indices[member.indices[d].index] = var(index));
    }
    return {subscripts, substitute(member.value, indices)};
  }

  Block compute(const Numbering& numbering, const Expr& element, const Point& point) const {
    const Storage& storage = memory_.storage(numbering.member->tensor);
    return {{Store{storage.buffer, storage.offset(point.subscripts), memory_.lower(point.value)}},
            {Store{progress_, element, value_of(Progress::Done)}}};
  }

  Block visit(const Numbering& numbering, const Expr& element) {
    Block block;
    const Point point = locate(numbering, element, block);
    append(block, scan_afresh(point.value));
    Block work = compute(numbering, element, point);
    work.push_back({Assign{top_, load(below_, element)}});
    append(block, guarded(make(Op::Equal, {read(missing_), index_constant(0)}), std::move(work)));
    return block;
  }

  bool reads_members(const Expr& expr) const {
    return std::ranges::any_of(numberings_, [&](const auto& one) { return uses(expr, one.first); });
  }

  Block scan_afresh(const Expr& expr) {
    auto outer = std::exchange(seen_, {});
    Block block = scan(expr);
    seen_ = std::move(outer);
    return block;
  }

  /// Statements that put on the stack what `expr` reads and is not done, and count it as missing.
  Block scan(const Expr& expr) {
    if (!reads_members(expr) || !seen_.insert(expr).second) {
      return {};
    }
    const Op op = expr.op();
    if (op == Op::If || op == Op::Select || op == Op::And || op == Op::Or) {
      Branch branch{memory_.lower(expr.arg(0)), scan_afresh(expr.arg(1))};
      if (op == Op::Or) {
        std::swap(branch.then_body, branch.else_body);
      } else if (op != Op::And) {
        branch.else_body = scan_afresh(expr.arg(2));
      }
      return once_known({expr.arg(0)}, {{std::move(branch)}});
    }
    if (op == Op::Reduce) {
      Substitution loops;
      for (const Binder& binder : as_reduction(expr).binders) {
        loops[binder.index] = var(Symbol(binder.index.name(), Scalar::Index));
      }
      const Reduction reduction = as_reduction(substitute(expr, loops));
      Block block = is_search(expr) ? scan_step(reduction.body) : scan_afresh(reduction.body);
      for (const Binder& binder : std::views::reverse(reduction.binders)) {
        append(block, guarded(both(boolean(is_in_round_), less(index_constant(0), read(missing_))),
                              {{Break{}}}));
        block = once_known({binder.begin, binder.end},
                           {{For{binder.index, memory_.lower(binder.begin),
                                 memory_.lower(binder.end), LoopKind::Serial, std::move(block)}}});
      }
      return block;
    }
    if (op == Op::Access && numberings_.contains(expr.symbol())) {
      return once_known(expr.args(), need(expr));
    }
    Block block;
    for (const Expr& arg : expr.args()) {
      append(block, scan(arg));
    }
    return block;
  }

  /// A search needs no step after one at which its condition holds, or is not known yet.
  Block scan_step(const Expr& condition) {
    const Symbol before("missing_before", Scalar::Index);
    Block block{{Let{before, read(missing_)}}};
    append(block, scan_afresh(condition));
    const Expr is_unknown = make(Op::NotEqual, {read(missing_), var(before)});
    append(block, guarded(either(is_unknown, memory_.lower(condition)), {{Break{}}}));
    return block;
  }

  /// Scans `operands`, and runs `then` only if their values can be computed.
  Block once_known(const std::vector<Expr>& operands, Block then) {
    Block scans;
    for (const Expr& operand : operands) {
      append(scans, scan_afresh(operand));
    }
    if (scans.empty()) {
      return then;
    }
    const Symbol before("missing_before", Scalar::Index);
    Block block{{Let{before, read(missing_)}}};
    append(block, std::move(scans));
    append(block, guarded(make(Op::Equal, {read(missing_), var(before)}), std::move(then)));
    return block;
  }

  Block need(const Expr& access) const {
    const Numbering& numbering = numberings_.at(access.symbol());
    const schedule::Box& domain = pipeline_.domains.at(access.symbol());
    Block block;
    std::vector<Expr> subscripts;
    Expr number = numbering.first;
    // The cycle may first be met by a range check, whose stage has no name of the user's.
    const std::string& name = numbering.member->name;
    const std::string subject = name.empty() ? "this tensor" : describe(*numbering.member);
    const Location& place = access->location.file ? access->location : pipeline_.program.location;
    Message cycle{
        fmt::format("{}\nnote: `{}[", render_error(place, subject + " depends on itself"), name)};
    for (size_t d = 0; d < domain.size(); ++d) {
      const Symbol subscript("subscript", Scalar::Index);
      block.push_back({Let{subscript, memory_.lower(access.arg(d))}});
      subscripts.push_back(var(subscript));
      number = number + (var(subscript) - domain[d].begin) * numbering.strides[d];
      cycle.insert(cycle.end(),
                   {std::string(d > 0 ? ", " : ""), cast(Scalar::I64, var(subscript))});
    }
    cycle.emplace_back("]` is needed for its own value");

    const Symbol needed("needed", Scalar::Index);
    Block wait;
    if (!is_in_round_) {
      append(wait, guarded(is(var(needed), Progress::Waiting), unlink(var(needed))));
      append(wait, push(var(needed)));
    }
    wait.push_back({Assign{missing_, read(missing_) + 1}});
    if (!is_in_round_) {
      Block stop = at_cycle_.empty() ? Block{{Fail{WEFT_CYCLE, std::move(cycle)}}} : at_cycle_;
      wait = {{Branch{is(var(needed), Progress::Begun), std::move(stop), std::move(wait)}}};
    }
    Block inside{{Let{needed, number}}};
    append(inside, guarded(negation(is(var(needed), Progress::Done)), std::move(wait)));
    append(block, guarded(memory_.in_domain(access.symbol(), subscripts), std::move(inside)));
    return block;
  }

  const schedule::Pipeline& pipeline_;
  const Memory& memory_;
  Block at_cycle_;  // Empty to fail.
  std::map<Symbol, Numbering> numberings_;
  Expr end_ = index_constant(1);
  Symbol progress_{"progress", Scalar::U8};
  Symbol below_{"below", Scalar::Index};
  Symbol above_{"above", Scalar::Index};
  Symbol top_{"top", Scalar::Index};
  Symbol missing_{"missing", Scalar::Index};
  std::unordered_set<Expr, ExprHash> seen_;
  bool is_in_round_ = false;  // A scan then only counts, and stops at the first that is missing.
};

}  // namespace

Block lower_in_run_time_order(const schedule::Pipeline& pipeline,
                              const std::vector<const Stage*>& members, const Memory& memory,
                              const Target& target) {
  return OrderWriter(pipeline, members, memory).write(target.gpu.has_value());
}

Block lower_noting_cycles(const schedule::Pipeline& pipeline,
                          const std::vector<const Stage*>& members, const Memory& memory,
                          const Stmt& note) {
  return OrderWriter(pipeline, members, memory, {note}).write(false);
}

}  // namespace weft::codegen
