#include "codegen/sparse/iteration.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "codegen/sparse/by_position.h"
#include "codegen/sparse/diagonals.h"
#include "codegen/sparse/gpu_iteration.h"
#include "codegen/sparse/merge.h"
#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/limits.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// A merge cannot be shared among threads, so a parallel one is first cut into this many ranges.
constexpr int64_t parallel_ranges = 64;
/// A longer dimension is searched, and gets no table.
constexpr int64_t max_table_extent = int64_t{1} << 25;

/// Looking up each entry of a segment loses to leaping through it, once it is this many times as
/// long as the segment in the table.
constexpr int64_t leaping_ratio = 12;

class EntryIterator {
 public:
  EntryIterator(std::set<Symbol> inputs, const Facts& facts, const Target& target)
      : constant_(std::move(inputs)), facts_(facts), target_(target) {}

  Block lower(Block block, size_t depth, Found found = {}) {
    frames_.push_back({{}, depth, std::move(found)});
    for (Stmt& stmt : block) {
      lower(std::move(stmt));
    }
    Block result = std::move(frames_.back().out);
    frames_.pop_back();
    return result;
  }

 private:
  /// A block that is being written, inside `depth` loops.
  struct Frame {
    Block out;
    size_t depth;
    Found found;
  };

  size_t depth() const { return frames_.back().depth; }

  void lower(Stmt stmt) {
    for_each_expr(stmt, [&](Expr& expr) { expr = resolved(expr, {}); });
    if (auto* loop = std::get_if<For>(&stmt.node)) {
      lower_loop(std::move(*loop));
      return;
    }
    const size_t inner_depth = depth() + (std::holds_alternative<While>(stmt.node) ? 1 : 0);
    for_each_block(stmt, [&](Block& inner) { inner = lower(std::move(inner), inner_depth); });
    emit({std::move(stmt)}, frames_.back());
  }

  void emit(Block statements, Frame& frame) {
    for (const Stmt& stmt : statements) {
      depths_[declared_symbol(stmt)] = frame.depth;
      if (const auto* let = std::get_if<Let>(&stmt.node); let && as_sparse_array(let->value)) {
        constant_.insert(let->name);
      }
    }
    append(frame.out, std::move(statements));
  }

  /// The fewest loops inside which `expr` has its value; none if it reads memory that may change.
  std::optional<size_t> depth_of(const Expr& expr) const {
    std::optional<size_t> deepest = 0;
    walk(expr, [&](const Expr& node) {
      if (node.op() == Op::Read || (node.op() == Op::Load && !constant_.contains(node.symbol()))) {
        deepest.reset();
      } else if (deepest && node.symbol() && depths_.contains(node.symbol())) {
        deepest = std::max(*deepest, depths_.at(node.symbol()));
      }
      return deepest.has_value();
    });
    return deepest;
  }

  Frame& frame_at(size_t wanted) {
    return *std::find_if(frames_.rbegin(), frames_.rend(),
                         [&](const Frame& frame) { return frame.depth <= wanted; });
  }

  Expr recalled(const Expr& expr) const {
    for (const Frame& frame : frames_) {
      if (const auto known = frame.found.find(expr); known != frame.found.end()) {
        return known->second;
      }
    }
    return {};
  }

  /// A variable for `value`, bound as far out as it can be.
  Expr hoisted(const std::string& name, const Expr& value) {
    if (!value->reads_memory) {
      return value;
    }
    if (Expr known = recalled(value)) {
      return known;
    }
    const std::optional<size_t> outermost = depth_of(value);
    Frame& frame = frame_at(outermost.value_or(depth()));
    const Symbol symbol(name, Scalar::Index);
    emit({{Let{symbol, value}}}, frame);
    return outermost ? frame.found[value] = var(symbol) : var(symbol);
  }

  /// Replaces the searches that use nothing of `pending`.
  Expr resolved(const Expr& expr, const std::set<Symbol>& pending) {
    if (!expr->reads_memory) {
      return expr;
    }
    return rewrite(expr, [&](const Expr& node) {
      const bool is_search = node.op() == Op::Position;
      if (Expr known = is_search || node.op() == Op::LessEqual ? recalled(node) : Expr()) {
        return known;
      }
      if (!is_search || uses_any(node, pending) || (!pending.empty() && !depth_of(node))) {
        return node;
      }
      const Expr outcome = looked_up(Search::of(node));
      return depth_of(node) ? hoisted("position", outcome) : outcome;
    });
  }

  /// Many searches of one segment go through a table of its positions, which is never cleared: a
  /// position counts only if it is in the segment and has the coordinate. A GPU has too many
  /// threads for each to have one.
  Expr looked_up(const Search& search) {
    const Expr segment = make(Op::Sub, {search.end, search.begin});
    const std::optional<size_t> outermost = depth_of(make(Op::Add, {segment, search.extent}));
    const std::optional<size_t> own = depth_of(search.wanted);
    const size_t loop = own.value_or(depth());
    const bool is_asked = loop < methods_.size() && methods_[loop] == MergeMethod::Lookup;
    if (target_.gpu || search.kind != Search::Kind::Unique || !outermost ||
        loop < *outermost + (is_asked ? 1 : 2)) {
      return search.evaluated();
    }
    const Expr begin = hoisted("segment_begin", search.begin);
    const Expr end = hoisted("segment_end", search.end);
    const Expr fits = less_equal(search.extent, index_constant(max_table_extent));
    const Symbol table = table_for(search, begin, end, fits,
                                   frame_at(std::max(*outermost, depths_[search.coordinates])));
    const Expr listed = load_index(table, search.wanted);
    const bool is_inside = facts_.proves_less_equal(index_constant(0), search.wanted) &&
                           facts_.proves_less_equal(search.wanted + 1, search.extent);
    const Expr is_right =
        both(is_inside ? boolean(true) : make(Op::InRange, {search.wanted, search.extent}),
             both(make(Op::InRange, {listed - begin, end - begin}),
                  make(Op::Equal, {load_index(search.coordinates, listed), search.wanted})));
    return make(Op::If,
                {fits, make(Op::If, {is_right, listed, index_constant(-1)}), search.evaluated()});
  }

  Symbol table_for(const Search& search, const Expr& begin, const Expr& end, const Expr& fits,
                   Frame& frame) {
    const Expr key = call(Scalar::Handle, "table", {address_of(search.coordinates), begin, end});
    if (const Expr known = recalled(key)) {
      return known.symbol();
    }
    const Symbol table(search.coordinates.name() + "_table", search.coordinates.type());
    const Expr position = var(Symbol("position", Scalar::Index));
    // Never on the stack, where reading what was not written would be undefined.
    const Expr extent = maximum(make(Op::If, {fits, search.extent, index_constant(0)}),
                                index_constant(max_stack_buffer_bytes));
    Block fill{{Allocate{table, {extent}}}};
    const Store listing{table, load_index(search.coordinates, position),
                        cast(table.type().scalar, position)};
    append(fill,
           guarded(fits, {{For{position.symbol(), begin, end, LoopKind::Serial, {{listing}}}}}));
    emit(std::move(fill), frame);
    constant_.insert(table);
    frame.found[key] = address_of(table);
    return table;
  }

  void resolve_invariants(For& loop) {
    const std::set<Symbol> inside = symbols_inside(loop);
    const std::function<void(Block&)> visit = [&](Block& block) {
      for (Stmt& stmt : block) {
        for_each_expr(stmt, [&](Expr& expr) { expr = resolved(expr, inside); });
        for_each_block(stmt, visit);
      }
    };
    visit(loop.body);
  }

  void lower_loop(For loop) {
    if (std::optional<Block> parts = target_.gpu ? std::nullopt : split_at_diagonal(loop)) {
      std::ranges::for_each(*parts, [&](Stmt& part) { lower(std::move(part)); });
      return;
    }
    resolve_invariants(loop);
    if (loop.entries_per_task > 0) {
      Block before;
      balance_tasks(loop, before);
      for (Stmt& stmt : before) {
        lower(std::move(stmt));
      }
    }
    const bool is_shared = target_.gpu && is_shared_on_gpu(loop);
    // Each of a block's threads has its coordinate, so all that it can do is look that up.
    Merge merge{loop,
                loop.gpu.is_within_block() ? std::vector<Iterator>() : iterators_of(loop),
                {},
                {},
                facts_};
    plan(merge, is_shared ? MergeMethod::Lookup : loop.merge);
    depths_[loop.index] = depth() + 1;
    methods_.resize(depth() + 2);
    methods_.back() = loop.merge;
    if (merge.support.kind == Support::Kind::Everything && merge.followers.empty()) {
      const Facts::Scope scope(facts_);
      facts_.assume_range(loop.index, loop.begin, loop.end);
      loop.body = lower(std::move(loop.body), depth() + 1);
      loop.entries = is_shared ? loop.entries : 0;
      Block rest = spread_over_lanes(loop, target_);
      rest.insert(rest.begin(), {std::move(loop)});
      emit(std::move(rest), frames_.back());
      return;
    }
    loop.begin = hoisted(loop.index.name() + "_begin", loop.begin);
    loop.end = hoisted(loop.index.name() + "_end", loop.end);
    if (is_shared && !can_share_entries(merge)) {
      lower_loop(in_ranges_on_gpu(std::move(loop), depth() == 0));
      return;
    }
    if (loop.kind == LoopKind::Parallel && !runs_over_positions(merge)) {
      lower_loop(in_ranges(std::move(loop)));
      return;
    }
    for (Iterator& iterator : merge.iterators) {
      const std::string& array = iterator.search.coordinates.name();
      iterator.search.begin = hoisted(array + "_begin", resolved(iterator.search.begin, {}));
      iterator.search.end = hoisted(array + "_end", resolved(iterator.search.end, {}));
      iterator.offset = hoisted(array + "_offset", resolved(iterator.offset, {}));
    }
    const std::optional<size_t> other = target_.gpu ? std::nullopt : looked_up_partner(merge);
    emit(other ? from_shorter_side(merge, *other) : loops_of(merge), frames_.back());
  }

  Block loops_of(const Merge& merge) {
    const For& loop = merge.loop;
    Block loops = lower_merge(merge, [&](const Found& found) {
      for (const auto& [search, variable] : found) {
        depths_[variable.symbol()] = depth() + 1;
      }
      const Facts::Scope scope(facts_);
      facts_.assume_range(loop.index, loop.begin, loop.end);
      return lower(loop.body, depth() + 1, found);
    });
    if (auto* positions = std::get_if<For>(&loops.back().node)) {
      append(loops, spread_over_lanes(*positions, target_));
    }
    return loops;
  }

  /// An operand that could drive an innermost loop as well as the one that does.
  static std::optional<size_t> looked_up_partner(const Merge& merge) {
    const For& loop = merge.loop;
    const auto is_plain = [&](size_t one) {
      return merge.iterators[one].block == 1 &&
             merge.iterators[one].search.kind == Search::Kind::Unique;
    };
    if (loop.merge != MergeMethod::Automatic || loop.kind != LoopKind::Serial ||
        !runs_over_positions(merge) || !is_plain(merge.support.iterator) || !is_short(loop.body)) {
      return std::nullopt;
    }
    for (const size_t one : support_of(loop.body, merge.iterators).required()) {
      if (one != merge.support.iterator && is_plain(one)) {
        return one;
      }
    }
    return std::nullopt;
  }

  /// Each intersection then costs about what its shorter side has, however skewed the rows are.
  Block from_shorter_side(const Merge& merge, size_t other) {
    const auto length = [&](size_t one) {
      return merge.iterators[one].search.end - merge.iterators[one].search.begin;
    };
    const size_t driver = merge.support.iterator;
    For leaping = merge.loop;
    leaping.merge = MergeMethod::Gallop;
    const Merge swapped{
        leaping, merge.iterators, {Support::Kind::Entries, other}, {driver}, facts_};
    Branch branch{less((length(other) + 1) * leaping_ratio, length(driver))};
    branch.then_body = clone(loops_of(swapped));
    branch.else_body = loops_of(merge);
    Block block;
    block.push_back({std::move(branch)});
    return block;
  }

  /// Chooses the iterators that drive the loop, and those that follow it. The rest are looked up.
  void plan(Merge& merge, MergeMethod method) const {
    std::vector<size_t> freshness;  // A segment that changes often is the one to walk.
    for (const Iterator& iterator : merge.iterators) {
      const size_t changes = depth_of(iterator.search.begin).value_or(depth());
      freshness.push_back(2 * changes + (iterator.search.kind == Search::Kind::Hashed ? 0 : 1));
    }
    merge.support = support_of(merge.loop.body, merge.iterators);
    if (method == MergeMethod::Automatic || method == MergeMethod::Lookup) {
      merge.support = narrowed(std::move(merge.support), freshness, method == MergeMethod::Lookup);
    }
    const std::set<size_t> drivers = merge.support.iterators();
    for (size_t one = 0; one < merge.iterators.size(); ++one) {
      const bool is_fresh = freshness[one] == 2 * depth() + 1;
      if (!drivers.contains(one) && method != MergeMethod::Lookup &&
          (is_fresh || method != MergeMethod::Automatic)) {
        merge.followers.insert(one);
      }
    }
  }

  /// Of an intersection, keeps only the fresher side; `always`: else the simpler.
  static Support narrowed(Support support, const std::vector<size_t>& freshness, bool always) {
    if (support.parts.empty()) {
      return support;
    }
    Support a = narrowed(std::move(support.parts[0]), freshness, always);
    Support b = narrowed(std::move(support.parts[1]), freshness, always);
    const auto stalest = [&](const Support& side) {
      size_t least = SIZE_MAX;
      for (const size_t one : side.iterators()) {
        least = std::min(least, freshness[one]);
      }
      return least;
    };
    if (support.kind == Support::Kind::Intersection && (always || stalest(a) != stalest(b))) {
      const bool is_level = stalest(a) == stalest(b);
      return (is_level ? a.iterators().size() <= b.iterators().size() : stalest(a) > stalest(b))
                 ? a
                 : b;
    }
    return Support::join(support.kind, std::move(a), std::move(b));
  }

  For in_ranges(For loop) {
    const Expr length = ceil_divide(loop.end - loop.begin, parallel_ranges);
    For ranges{Symbol(loop.index.name() + "_range", Scalar::Index), index_constant(0),
               index_constant(parallel_ranges), LoopKind::Parallel};
    const Expr first = loop.begin + var(ranges.index) * length;
    loop.end = minimum(loop.end, first + length);
    loop.begin = maximum(loop.begin, first);
    loop.kind = LoopKind::Serial;
    ranges.body.push_back({std::move(loop)});
    return ranges;
  }

  std::set<Symbol> constant_;
  Facts facts_;  // With the ranges of the loops around.
  const Target& target_;
  std::deque<Frame> frames_;
  std::map<Symbol, size_t> depths_;
  std::vector<MergeMethod> methods_;  // Of the loop at each depth.
};

/// The loops of one iteration that no loop over positions took up.
void finish_lanes(Block& block) {
  for (Stmt& stmt : block) {
    if (auto* loop = std::get_if<For>(&stmt.node)) {
      loop->is_lane_of_entries = false;
    }
    for_each_block(stmt, finish_lanes);
  }
}

}  // namespace

Block iterate_over_entries(Block block, std::set<Symbol> inputs, const Facts& facts,
                           const Target& target) {
  Block result = EntryIterator(std::move(inputs), facts, target).lower(std::move(block), 0);
  finish_lanes(result);
  // New symbols, so that inner ones are again the newer.
  return clone(result);
}

}  // namespace weft::codegen
