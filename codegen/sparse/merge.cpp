#include "codegen/sparse/merge.h"

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;
using Body = std::function<Block(const Found&)>;

std::string name_of(const Iterator& iterator) {
  return matrix_name(iterator.search.coordinates);
}

Expr coordinate_for(const Iterator& iterator, const Expr& index) {
  return floor_divide(index + iterator.offset, iterator.block);
}

/// The first value of the loop's index that the entry at `position` serves.
Expr index_at(const Iterator& iterator, const Expr& position) {
  return load_index(iterator.search.coordinates, position) * iterator.block - iterator.offset;
}

bool starts_early(const Merge& merge, const Iterator& iterator) {
  return merge.facts.proves_less_equal(merge.loop.begin + iterator.offset, index_constant(0));
}

bool ends_late(const Merge& merge, const Iterator& iterator) {
  return merge.facts.proves_less_equal(iterator.search.extent - 1,
                                       coordinate_for(iterator, merge.loop.end - 1));
}

Expr first_position(const Merge& merge, const Iterator& iterator, Block& block) {
  const Search& all = iterator.search;
  return starts_early(merge, iterator) ? all.begin
                                       : named(name_of(iterator) + "_first",
                                               search(all.coordinates, all.begin, all.end,
                                                      coordinate_for(iterator, merge.loop.begin)),
                                               block);
}

/// One finger into an iterator's segment.
class Cursor {
 public:
  Cursor(const Merge& merge, const Iterator& iterator, bool stops_at_end, Block& block)
      : iterator_(&iterator),
        position_(name_of(iterator) + "_cursor", Scalar::Index),
        gallops_(merge.loop.merge == MergeMethod::Gallop) {
    const Segment segment =
        stops_at_end ? reachable_segment(merge, iterator, block)
                     : Segment{first_position(merge, iterator, block), iterator.search.end};
    end_ = segment.end;
    block.push_back({Declare{position_, segment.begin}});
  }

  Expr has_more() const { return less(read(position_), end_); }

  /// The index of its entry, or `otherwise` if it has run out.
  Expr head(const Expr& otherwise) const {
    const Expr index = index_at(*iterator_, read(position_));
    return otherwise ? make(Op::If, {has_more(), index, otherwise}) : index;
  }

  /// Moves to the first entry that serves `index` or a later one.
  void seek(const Expr& index, Block& block) const {
    const Expr wanted = coordinate_for(*iterator_, index);
    const Expr is_behind = both(has_more(), less(coordinate(), wanted));
    if (gallops_) {
      const Expr next = search(iterator_->search.coordinates, read(position_), end_, wanted, true);
      append(block, guarded(is_behind, {{Assign{position_, next}}}));
    } else {
      block.push_back({While{is_behind, {step(index_constant(1))}}});
    }
  }

  /// Names its position if `matches`. `consumes` moves it past that entry.
  void record(const Expr& matches, bool consumes, Found& found, Block& block) const {
    const Expr position =
        named(name_of(*iterator_) + "_position",
              make(Op::Select, {matches, read(position_), index_constant(-1)}), block);
    found[iterator_->node] = position;
    if (iterator_->search.kind != Search::Kind::RunBegin) {
      if (consumes) {
        block.push_back(step(cast(Scalar::Index, matches)));
      }
      return;
    }
    const Symbol& coordinates = iterator_->search.coordinates;
    const Symbol after(name_of(*iterator_) + "_after", Scalar::Index);
    const Expr repeats =
        make(Op::Equal, {load_index(coordinates, read(after)), load_index(coordinates, position)});
    block.push_back({Declare{after, read(position_)}});
    block.push_back({While{both(matches, both(less(read(after), end_), repeats)),
                           {{Assign{after, read(after) + 1}}}}});
    Search run_end = Search::of(iterator_->node);
    run_end.kind = Search::Kind::RunEnd;
    found[run_end.node()] = named(name_of(*iterator_) + "_run_end", read(after), block);
    if (consumes) {
      block.push_back({Assign{position_, read(after)}});
    }
  }

  /// Like `record`, where it is known whether it has the entry.
  void take(bool has_entry, Found& found, Block& block) const {
    Expr position = index_constant(-1);
    if (has_entry) {
      position = named(name_of(*iterator_) + "_position", read(position_), block);
      block.push_back(step(index_constant(1)));
    }
    found[iterator_->node] = position;
    found[is_found(position)] = boolean(has_entry);
  }

  void follow(const Expr& index, Found& found, Block& block) const {
    seek(index, block);
    const Expr matches =
        both(has_more(), make(Op::Equal, {coordinate(), coordinate_for(*iterator_, index)}));
    record(named(name_of(*iterator_) + "_has", matches, block), false, found, block);
  }

 private:
  Expr coordinate() const { return load_index(iterator_->search.coordinates, read(position_)); }
  Stmt step(const Expr& count) const { return {Assign{position_, read(position_) + count}}; }

  const Iterator* iterator_;
  Symbol position_;
  Expr end_;
  bool gallops_;
};

/// Prefetches that look ahead along the loop look that many entries ahead instead.
void prefetch_by_position(Block& body, const For& loop, const Iterator& driver,
                          const Expr& position) {
  // A Select and not a `min`, for which partitioning would cut every short row in two.
  const Expr further = position + loop.lookahead;
  const Expr ahead = make(Op::Select, {less(further, driver.search.positions), further, position});
  const Substitution later{{loop.index, index_at(driver, ahead) - loop.lookahead}};
  for (Stmt& stmt : body) {
    if (auto* prefetch = std::get_if<Prefetch>(&stmt.node)) {
      prefetch->index = substitute(prefetch->index, later);
    }
    for_each_block(stmt,
                   [&](Block& inner) { prefetch_by_position(inner, loop, driver, position); });
  }
}

class MergeWriter {
 public:
  MergeWriter(const Merge& merge, const Body& body)
      : merge_(merge), loop_(merge.loop), body_(body) {}

  Block write() {
    for (const size_t follower : merge_.followers) {
      followers_.emplace_back(merge_, merge_.iterators[follower], false, out_);
    }
    const std::set<size_t> drivers = merge_.support.iterators();
    const auto has_blocks = [&](size_t one) { return merge_.iterators[one].block > 1; };
    const auto has_runs = [&](size_t one) {
      return merge_.iterators[one].search.kind == Search::Kind::RunBegin;
    };
    if (drivers.empty()) {
      out_.push_back({For{loop_.index, loop_.begin, loop_.end, LoopKind::Serial, at_point({})}});
    } else if (drivers.size() == 1 && !has_runs(*drivers.begin())) {
      over_positions(merge_.iterators[*drivers.begin()]);
    } else if (loop_.merge == MergeMethod::Gallop || std::ranges::any_of(drivers, has_blocks)) {
      by_leaps(drivers);
    } else if (drivers.size() == 2 && followers_.empty() &&
               std::ranges::none_of(drivers, has_runs) && is_short(loop_.body)) {
      by_cases(*drivers.begin(), *drivers.rbegin());
    } else {
      by_fingers(drivers);
    }
    return std::move(out_);
  }

 private:
  /// The statements for one point, once the index is bound.
  Block at_point(Found found) const {
    Block block;
    for (const Cursor& follower : followers_) {
      follower.follow(var(loop_.index), found, block);
    }
    append(block, body_(found));
    return block;
  }

  void over_positions(const Iterator& driver) {
    const bool is_parallel = loop_.kind == LoopKind::Parallel && followers_.empty();
    // Stopping at the first coordinate past the end is cheaper than searching for it.
    const bool stops_early =
        !is_parallel && loop_.entries == 0 && driver.block == 1 && !ends_late(merge_, driver);
    const Segment segment = stops_early
                                ? Segment{first_position(merge_, driver, out_), driver.search.end}
                                : reachable_segment(merge_, driver, out_);
    For each{Symbol(name_of(driver) + "_position", Scalar::Index), segment.begin, segment.end,
             is_parallel ? LoopKind::Parallel : LoopKind::Serial};
    each.gpu = is_parallel ? loop_.gpu : GpuAxis();
    const Expr position = var(each.index);
    Block point = at_point({{driver.node, position}, {is_found(position), boolean(true)}});
    if (driver.block > 1) {
      const Expr first =
          named(loop_.index.name() + "_block", index_at(driver, position), each.body);
      each.body.push_back(
          {For{loop_.index, maximum(first, loop_.begin), minimum(first + driver.block, loop_.end),
               LoopKind::Serial, std::move(point)}});
    } else {
      if (loop_.lookahead > 0) {
        prefetch_by_position(point, loop_, driver, position);
      }
      each.body.push_back({Let{loop_.index, index_at(driver, position)}});
      if (stops_early) {
        append(each.body, guarded(less_equal(loop_.end, var(loop_.index)), {{Break{}}}));
      }
      append(each.body, std::move(point));
      each.entries = followers_.empty() ? loop_.entries : 0;
    }
    out_.push_back({std::move(each)});
  }

  /// Two iterators around a short body: each case gets a copy, in which what is absent is known.
  void by_cases(size_t first, size_t second) {
    const Cursor a(merge_, merge_.iterators[first], true, out_);
    const Cursor b(merge_, merge_.iterators[second], true, out_);
    const std::set<size_t> required = merge_.support.required();
    const auto when = [&](bool has_a, bool has_b, const Expr& index) {
      Block block;
      Found found;
      a.take(has_a, found, block);
      b.take(has_b, found, block);
      if ((has_a || !required.contains(first)) && (has_b || !required.contains(second))) {
        block.push_back({Let{loop_.index, index}});
        append(block, body_(found));
      }
      return clone(block);
    };
    While both_left{both(a.has_more(), b.has_more())};
    const Expr head_a = named(name_of(merge_.iterators[first]) + "_" + loop_.index.name(),
                              a.head({}), both_left.body);
    const Expr head_b = named(name_of(merge_.iterators[second]) + "_" + loop_.index.name(),
                              b.head({}), both_left.body);
    both_left.body.push_back({Branch{
        make(Op::Equal, {head_a, head_b}),
        when(true, true, head_a),
        {{Branch{less(head_a, head_b), when(true, false, head_a), when(false, true, head_b)}}}}});
    out_.push_back({std::move(both_left)});
    for (const bool is_a : {true, false}) {
      if (!required.contains(is_a ? second : first)) {
        const Cursor& left = is_a ? a : b;
        While rest{left.has_more()};
        const Expr head = named(loop_.index.name(), left.head({}), rest.body);
        append(rest.body, when(is_a, !is_a, head));
        out_.push_back({std::move(rest)});
      }
    }
  }

  /// Steps to the least coordinate of any iterator, while the support can have more points.
  void by_fingers(const std::set<size_t>& drivers) {
    std::map<size_t, Cursor> cursors;
    for (const size_t driver : drivers) {
      cursors.try_emplace(driver, merge_, merge_.iterators[driver], true, out_);
    }
    While each{
        merge_.support.fold([&](size_t one) { return cursors.at(one).has_more(); }, both, either)};
    const std::set<size_t> required = merge_.support.required();
    std::map<size_t, Expr> heads;
    Expr least;
    for (const auto& [driver, cursor] : cursors) {
      const Expr head = heads[driver] =
          named(name_of(merge_.iterators[driver]) + "_" + loop_.index.name(),
                cursor.head(required.contains(driver) ? Expr() : loop_.end), each.body);
      least = least ? minimum(least, head) : head;
    }
    each.body.push_back({Let{loop_.index, least}});
    Found found;
    for (const auto& [driver, cursor] : cursors) {
      cursor.record(make(Op::Equal, {heads.at(driver), var(loop_.index)}), true, found, each.body);
    }
    append(each.body, at_point(std::move(found)));
    out_.push_back({std::move(each)});
  }

  /// Leaps to the next coordinate that the support could hold, until all its iterators agree.
  void by_leaps(const std::set<size_t>& drivers) {
    std::map<size_t, Cursor> cursors;
    for (const size_t driver : drivers) {
      cursors.try_emplace(driver, merge_, merge_.iterators[driver], false, out_);
    }
    const Symbol candidate(loop_.index.name() + "_next", Scalar::Index);
    out_.push_back({Declare{candidate, loop_.begin}});
    While each{less(read(candidate), loop_.end), {{Let{loop_.index, read(candidate)}}}};
    const Expr index = var(loop_.index);
    std::map<size_t, Expr> heads;
    for (const auto& [driver, cursor] : cursors) {
      cursor.seek(index, each.body);
      heads[driver] = named(name_of(merge_.iterators[driver]) + "_" + loop_.index.name(),
                            cursor.head(loop_.end), each.body);
    }
    const Expr soonest = named(
        "soonest", merge_.support.fold([&](size_t one) { return heads.at(one); }, maximum, minimum),
        each.body);
    each.body.push_back({Assign{candidate, maximum(soonest, index + 1)}});
    Block point;
    Found found;
    for (const auto& [driver, cursor] : cursors) {
      cursor.record(less_equal(heads.at(driver), index), false, found, point);
    }
    append(point, at_point(std::move(found)));
    append(each.body, guarded(less_equal(soonest, index), std::move(point)));
    out_.push_back({std::move(each)});
  }

  const Merge& merge_;
  const For& loop_;
  const Body& body_;
  std::vector<Cursor> followers_;
  Block out_;
};

}  // namespace

Block lower_merge(const Merge& merge, const Body& body) {
  return MergeWriter(merge, body).write();
}

bool is_short(const Block& body) {
  bool has_loop = false;
  for_each_stmt(body,
                [&](const Stmt& stmt) { has_loop |= std::holds_alternative<For>(stmt.node); });
  return !has_loop;
}

bool runs_over_positions(const Merge& merge) {
  return merge.followers.empty() && merge.support.kind == Support::Kind::Entries &&
         merge.iterators[merge.support.iterator].search.kind != Search::Kind::RunBegin;
}

Segment reachable_segment(const Merge& merge, const Iterator& iterator, Block& block) {
  const Expr first = first_position(merge, iterator, block);
  if (ends_late(merge, iterator)) {
    return {first, iterator.search.end};
  }
  const Expr past = coordinate_for(iterator, merge.loop.end - 1) + 1;
  return {first, named(name_of(iterator) + "_last",
                       search(iterator.search.coordinates, first, iterator.search.end, past, true),
                       block)};
}

}  // namespace weft::codegen
