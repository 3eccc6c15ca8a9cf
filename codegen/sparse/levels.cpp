#include "codegen/sparse/levels.h"

#include <fmt/core.h>

#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "ir/format_queries.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "runtime/sparse_abi.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr std::string_view array_function = "weft_rt_sparse_array";

Expr below(const Expr& index, const Expr& extent) {
  return index->reads_memory ? make(Op::InRange, {index, extent})
                             : both(less_equal(index_constant(0), index), less(index, extent));
}

Expr extent_of(const Expr& whole, const LevelFormat& level) {
  if (level.part == IndexPart::WithinBlock) {
    return index_constant(level.block);
  }
  return level.part == IndexPart::Block ? ceil_divide(whole, level.block) : whole;
}

Expr or_else(const Expr& condition, const Expr& value, int64_t otherwise) {
  return as_integer(condition) == 1 ? value
                                    : make(Op::If, {condition, value, index_constant(otherwise)});
}

}  // namespace

Search Search::of(const Expr& position) {
  const std::vector<Expr>& args = position.args();
  return {static_cast<Kind>(position->integer),
          position.symbol(),
          args[0],
          args[1],
          args[2],
          args[3],
          args[4],
          {args.begin() + 5, args.end()}};
}

Expr Search::node() const {
  std::vector<Expr> args{begin, end, wanted, extent, positions};
  args.insert(args.end(), table_key.begin(), table_key.end());
  return Expr({.op = Op::Position,
               .type = Scalar::Index,
               .args = std::move(args),
               .symbol = coordinates,
               .integer = static_cast<int64_t>(kind)});
}

Expr Search::evaluated() const {
  if (kind == Kind::Hashed) {
    return call(Scalar::Index, "weft_rt_hash_find",
                {table_key[0], table_key[1], table_key[2], wanted});
  }
  if (kind == Kind::RunEnd) {
    return search(coordinates, begin, end, wanted + 1);
  }
  const Expr first = search(coordinates, begin, end, wanted);
  return or_else(both(less(first, end), make(Op::Equal, {load_index(coordinates, first), wanted})),
                 first, -1);
}

Expr is_found(const Expr& position) {
  return less_equal(index_constant(0), position);
}

SparseArrays::SparseArrays(const Symbol& tensor, Expr descriptor, const Format& format,
                           const std::vector<Expr>& shape, bool is_on_gpu, Block& block)
    : descriptor_(std::move(descriptor)), shape_(shape) {
  const auto array = [&](std::string_view name, Type type, weft_rt_array which) {
    const Symbol symbol(fmt::format("{}_{}", tensor.name(), name), type);
    block.push_back(bind_sparse_array(symbol, descriptor_, levels_.size(), which));
    return symbol;
  };
  Expr positions = index_constant(1);
  for (const LevelFormat& written : format.levels) {
    const runtime::LevelTraits& traits = traits_of(written.kind);
    const std::string number = std::to_string(levels_.size());
    Level level{written, extent_of(shape[written.dimension], written)};
    level.has_table = traits.has_table && !is_on_gpu;
    if (traits.is_full()) {
      positions = positions * level.extent;
    } else {
      level.coordinates = array("coordinates" + number, format.index_type, WEFT_RT_COORDINATES);
    }
    if (traits.has_flags) {
      level.present = array("present" + number, Scalar::Bool, WEFT_RT_PRESENT);
    }
    if (traits.has_segments()) {
      if (!is_on_gpu || !levels_.empty()) {
        level.starts = array("starts" + number, format.index_type, WEFT_RT_STARTS);
      }
      // The host shapes grids by these counts, so it must not have to read a device for them.
      const Symbol count(fmt::format("{}_positions{}", tensor.name(), number), Scalar::Index);
      block.push_back({Let{count, is_on_gpu ? call(Scalar::Index, "weft_rt_sparse_count",
                                                   {descriptor_, int32(std::ssize(levels_))})
                                            : load_index(level.starts, positions)}});
      positions = var(count);
    }
    level.positions = positions;
    levels_.push_back(std::move(level));
  }
  values_ = array("values", tensor.type(), WEFT_RT_VALUES);
}

SparseArrays::Entry SparseArrays::locate(const std::vector<Expr>& subscripts, size_t depth) const {
  Entry entry{boolean(true), index_constant(0)};
  Expr run_end;
  for (size_t number = 0; number < (depth > 0 ? depth : levels_.size()); ++number) {
    const Level& level = levels_[number];
    const LevelKind kind = level.format.kind;
    const Expr& index = subscripts[level.format.dimension];
    const Expr wanted = part_of(index, level.format);
    if (!level.coordinates) {
      // All rows of a block then share one search. The level within the block checks the index.
      const Expr is_inside = level.format.part == IndexPart::Block
                                 ? below(wanted, level.extent)
                                 : below(index, shape_[level.format.dimension]);
      entry = {both(entry.is_stored, is_inside), entry.position * level.extent + wanted};
      if (level.present) {
        entry.is_stored = both(entry.is_stored, load(level.present, entry.position));
      }
      continue;
    }
    const Expr last = kind == LevelKind::Singleton ? run_end : level.positions;
    const Expr begin = level.starts ? load_index(level.starts, entry.position) : entry.position;
    const Expr end = level.starts ? load_index(level.starts, entry.position + 1) : last;
    Search found{Search::Kind::Unique,
                 level.coordinates,
                 or_else(entry.is_stored, begin, 0),
                 or_else(entry.is_stored, end, 0),
                 wanted,
                 level.extent,
                 level.positions};
    if (level.has_table) {
      found.kind = Search::Kind::Hashed;
      found.table_key = {descriptor_, int32(static_cast<int64_t>(number)),
                         or_else(entry.is_stored, entry.position, -1)};
    } else if (number + 1 < levels_.size() &&
               levels_[number + 1].format.kind == LevelKind::Singleton) {
      found.kind = Search::Kind::RunEnd;
      run_end = found.node();
      found.kind = Search::Kind::RunBegin;
    }
    entry = {is_found(found.node()), found.node()};
  }
  return entry;
}

Expr part_of(const Expr& index, const LevelFormat& level) {
  if (level.part == IndexPart::Whole) {
    return index;
  }
  return simplify(make(level.part == IndexPart::Block ? Op::FloorDiv : Op::Mod,
                       {index, index_constant(level.block)}));
}

Stmt bind_sparse_array(const Symbol& array, const Expr& descriptor, size_t level, int which) {
  return {Let{array, call(Scalar::Handle, std::string(array_function),
                          {descriptor, int32(static_cast<int64_t>(level)), int32(which)})}};
}

std::optional<SparseArray> as_sparse_array(const Expr& value) {
  if (value.op() != Op::Call || value.symbol().name() != array_function) {
    return std::nullopt;
  }
  return SparseArray{value.arg(0), value.arg(1)->integer, value.arg(2)->integer};
}

std::string matrix_name(const Symbol& array) {
  return array.name().substr(0, array.name().rfind('_'));
}

}  // namespace weft::codegen
