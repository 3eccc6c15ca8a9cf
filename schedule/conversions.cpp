#include "schedule/conversions.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::schedule {
namespace {

using namespace ir;

bool is_walked(const LevelFormat& level) {
  return level.kind != LevelKind::Dense && level.kind != LevelKind::Bitmap;
}

/// The stage's indices, and those of the reductions inside it, in the order that they get their
/// values. An index that is split counts where its last part does.
std::vector<Symbol> binding_order(const Stage& stage) {
  std::vector<Symbol> order;
  for (const Stage* block = stage.block; block != nullptr; block = block->block) {
    order.insert(order.begin(), block->indices.front().index);
  }
  for (const Loop& loop : stage.loops) {
    for (const Symbol& index :
         loop.is_by_position ? std::vector<Symbol>() : origins_of(stage, loop.variable)) {
      std::erase(order, index);
      order.push_back(index);
    }
  }
  for (const Read& read : reads_of(stage)) {
    for (const Binder& binder : read.binders) {
      if (std::ranges::count(order, binder.index) == 0) {
        order.push_back(binder.index);
      }
    }
  }
  return order;
}

/// The format that suits an access, if its tensor's does not.
std::optional<Format> better_format(const Format& format, const Expr& access,
                                    const std::vector<Symbol>& order) {
  const auto turn = [&](int dimension) {
    const auto last = std::find_if(order.rbegin(), order.rend(), [&](const Symbol& index) {
      return uses(access.arg(dimension), index);
    });
    return order.rend() - last;
  };
  ptrdiff_t latest = 0;
  bool suits = true;
  for (const LevelFormat& level : format.levels) {
    suits = suits &&
            (!is_walked(level) || turn(level.dimension) >= latest || turn(level.dimension) == 0);
    latest = std::max(latest, turn(level.dimension));
  }
  if (suits) {
    return std::nullopt;
  }
  std::vector<int> dimensions(access.args().size());
  std::iota(dimensions.begin(), dimensions.end(), 0);
  std::ranges::stable_sort(dimensions, {}, turn);
  Format better{{}, format.index_type};
  for (const int dimension : dimensions) {
    const bool is_dense = better.levels.empty() && format.levels.front().kind == LevelKind::Dense;
    better.levels.push_back({is_dense ? LevelKind::Dense : LevelKind::Compressed, dimension});
  }
  return better;
}

/// The copy comes right after the definition of its source, or first of all for an input.
Symbol add_copy(Pipeline& pipeline, const Symbol& source, const Format& format) {
  const Tensor original = pipeline.program.tensor(source);
  const Stage* definition = find_definition(pipeline, source);
  std::vector<Symbol> indices;
  std::vector<Expr> element;
  for (int d = 0; d < original.rank; ++d) {
    element.push_back(var(indices.emplace_back("i" + std::to_string(d), Scalar::Index)));
  }
  const auto place = definition != nullptr ? std::next(position_of(pipeline, *definition))
                                           : pipeline.stages.begin();
  Stage& copy = add_function(pipeline, place, source.name() + "_transposed", indices,
                             access(source, element));
  Tensor& tensor = pipeline.program.tensors.at(copy.tensor);
  tensor.format = format;

  // The copy of an input is as constant as the input, and can pass on a mask as it does.
  tensor.role = original.role == Role::Input ? Role::Input : Role::Function;
  tensor.is_const = original.is_const;
  pipeline.domains[copy.tensor] = pipeline.domains.at(source);
  copy.is_conversion = true;
  copy.location = original.location;
  copy.where = boolean(true);
  return copy.tensor;
}

}  // namespace

void add_conversions(Pipeline& pipeline) {
  std::map<std::pair<Symbol, std::string>, Symbol> copies;
  std::vector<Stage*> readers;
  for (Stage& stage : pipeline.stages) {
    readers.push_back(&stage);
  }
  for (Stage* stage : readers) {
    const std::vector<Symbol> order = binding_order(*stage);
    const auto redirected = [&](const Expr& node) {
      const Tensor* tensor =
          node.op() == Op::Access ? &pipeline.program.tensor(node.symbol()) : nullptr;
      const auto format = tensor != nullptr && tensor->format
                              ? better_format(*tensor->format, node, order)
                              : std::nullopt;
      const Stage* definition = format ? find_definition(pipeline, node.symbol()) : nullptr;
      if (!format || (definition != nullptr && definition->compute_site.stage != nullptr)) {
        return node;
      }
      Symbol& copy = copies[{node.symbol(), encoded(*format)}];
      copy = copy ? copy : add_copy(pipeline, node.symbol(), *format);
      return access(copy, node.args(), 0, node->location);
    };
    for_each_expr(*stage, [&](Expr& expr) { expr = rewrite(expr, redirected); });
  }
}

bool walks_entries(const Pipeline& pipeline, const Stage& stage, const Symbol& variable) {
  const Symbol index = origins_of(stage, variable).back();
  return std::ranges::any_of(reads_of(stage), [&](const Read& read) {
    const std::optional<Format>& format = pipeline.program.tensor(read.access.symbol()).format;
    return format && std::ranges::any_of(format->levels, [&](const LevelFormat& level) {
             return is_walked(level) && uses(read.access.arg(level.dimension), index);
           });
  });
}

}  // namespace weft::schedule
