#include "codegen/lower/storage.h"

#include <fmt/core.h>

#include <functional>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"

namespace weft::codegen {
namespace {

using namespace ir;

Expr in_box(const schedule::Box& box, const std::vector<Expr>& subscripts) {
  Expr inside = boolean(true);
  for (size_t d = 0; d < box.size(); ++d) {
    inside = both(inside, schedule::within(subscripts[d], box[d]));
  }
  return inside;
}

}  // namespace

Expr Storage::offset(const std::vector<Expr>& subscripts) const {
  Expr total = index_constant(0);
  for (size_t d = 0; d < dimensions.size(); ++d) {
    const Dimension& dimension = dimensions[d];
    const Expr position = dimension.fold != 0
                              ? make(Op::Mod, {subscripts[d], index_constant(dimension.fold)})
                              : subscripts[d] - dimension.origin;
    total = total + position * dimension.stride;
  }
  return total;
}

std::vector<Expr> Storage::relative(std::vector<Expr> subscripts) const {
  for (size_t d = 0; d < subscripts.size(); ++d) {
    subscripts[d] = subscripts[d] - dimensions[d].origin;
  }
  return subscripts;
}

std::vector<Expr> compact_strides(const std::vector<Expr>& extents,
                                  const std::vector<size_t>& layout) {
  std::vector<Expr> strides(extents.size());
  Expr stride = index_constant(1);
  for (size_t place = extents.size(); place-- > 0;) {
    const size_t d = layout.empty() ? place : layout[place];
    strides[d] = stride;
    stride = place > 0 ? stride * extents[d] : stride;
  }
  return strides;
}

Memory::Memory(const schedule::Pipeline& pipeline) : pipeline_(pipeline) {
  for (const Symbol& parameter : pipeline.program.parameters) {
    const Tensor& tensor = pipeline.program.tensor(parameter);
    if (tensor.role == Role::Scalar || tensor.format) {
      continue;
    }
    Storage storage{parameter, {}, pipeline.domains.at(parameter)};
    std::vector<Expr> extents;
    for (const Interval& range : storage.held) {
      extents.push_back(range.end);
    }
    for (const Expr& stride : compact_strides(extents)) {
      storage.dimensions.push_back({index_constant(0), stride});
    }
    add(parameter, std::move(storage));
  }
}

const Storage& Memory::storage(const Symbol& tensor) const {
  if (const auto found = tensors_.find(tensor); found != tensors_.end()) {
    return found->second;
  }
  const schedule::Stage* producer = schedule::find_definition(pipeline_, tensor);
  if (producer == nullptr) {
    throw Error(
        pipeline_.program.location,
        fmt::format("`{}` is not stored anywhere, as it is inlined or never read", tensor.name()));
  }
  throw Error(producer->compute_at ? producer->compute_at->loop.location : producer->location,
              fmt::format("`{}` is needed outside the loop that it is computed in", tensor.name()),
              "compute it further out: before the reduction loops if what follows the reduction "
              "reads it, and before any loop range, `pack` or `prefetch` that uses it");
}

bool Memory::holds_all_read_by(const Expr& expr) const {
  bool holds = true;
  walk(expr, [&](const Expr& node) {
    holds = holds && (node.op() != Op::Access || tensors_.contains(node.symbol()));
    return node->reads_memory;
  });
  return holds;
}

Expr Memory::lower(const Expr& expr, const Overrides& overrides) const {
  return lower(expr, overrides, false);
}

Expr Memory::lower_anywhere(const Expr& expr) const {
  return lower(expr, {}, true);
}

Expr Memory::lower(const Expr& expr, const Overrides& overrides, bool anywhere) const {
  Overrides entries;  // The access that each sparse read came from.
  const Expr overridden = overrides.empty() ? expr : replace(expr, [&](const Expr& node) {
    const auto found = overrides.find(node);
    return found != overrides.end() ? found->second : Expr();
  });
  return rewrite(overridden, [&](const Expr& node) {
    if (node.op() == Op::Stored) {
      const Expr& entry = entries.at(node.arg(0));
      const Storage& source = storage(entry.symbol());
      return source.sparse->locate(source.relative(entry.args()), node->integer).is_stored;
    }
    if (node.op() != Op::Access) {
      return node;
    }
    const Storage& source = storage(node.symbol());
    if (source.sparse) {
      const SparseArrays::Entry entry = source.sparse->locate(source.relative(node.args()));
      Expr value = make(Op::If, {entry.is_stored, load(source.sparse->values(), entry.position),
                                 pipeline_.program.tensor(node.symbol()).fill});
      entries.emplace(value, node);
      return value;
    }
    const Expr safe =
        anywhere ? in_box(source.held, node.args()) : in_domain(node.symbol(), node.args());
    Expr value = load(source.buffer, source.offset(node.args()));
    return as_integer(safe) == 1 ? value : make(Op::If, {safe, value, constant(node.type(), 0)});
  });
}

Expr Memory::in_domain(const Symbol& tensor, const std::vector<Expr>& subscripts) const {
  return in_box(pipeline_.domains.at(tensor), subscripts);
}

}  // namespace weft::codegen
