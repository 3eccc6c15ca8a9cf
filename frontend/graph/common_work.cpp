#include "frontend/graph/common_work.h"

#include <algorithm>
#include <utility>

#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// The first index of each reduction, in the order in which schedules count them.
std::vector<Symbol> reduction_indices(const Expr& expr) {
  std::vector<Symbol> indices;
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Reduce) {
      indices.push_back(node.arg(0).symbol());
    }
    return true;
  });
  return indices;
}

}  // namespace

CommonWork::CommonWork(const Program& program, Shapes& shapes)
    : program_(program), shapes_(shapes) {
  for (const SizeBinding& binding : program.sizes) {
    sizes_.insert(binding.size);
  }
}

CommonWork::Pattern CommonWork::pattern_of(const Expr& expr) {
  Pattern pattern;
  Substitution values = shapes_.equal_sizes();
  walk(expr, [&](const Expr& node) {
    const Symbol& symbol = node.symbol();
    if (node.op() == Op::Var && !values.contains(symbol) && !sizes_.contains(symbol) &&
        !program_.tensors.contains(symbol)) {
      if (pattern.indices.size() == standard_indices_.size()) {
        standard_indices_.emplace_back("index", Scalar::I64);
      }
      values[symbol] = var(standard_indices_[pattern.indices.size()]);
      pattern.indices.push_back(symbol);
    }
    return true;
  });
  pattern.expr = substitute(expr, values);
  return pattern;
}

void CommonWork::remember(const Definition& definition) {
  // Reading a copy, or what is computed from indices alone, is no faster than computing it.
  if (definition.value.op() == Op::Access || !definition.value->reads_memory) {
    return;
  }
  const Pattern pattern = pattern_of(definition.value);
  Known known{definition.tensor};
  for (const Symbol& index : definition.indices) {
    known.places.push_back(std::ranges::find(pattern.indices, index) - pattern.indices.begin());
  }
  if (std::ranges::count(known.places, pattern.indices.size()) == 0) {
    known_.emplace(pattern.expr, std::move(known));
  }
}

Expr CommonWork::read_of_known(const Pattern& pattern) const {
  const auto known = known_.find(pattern.expr);
  if (known == known_.end()) {
    return {};
  }
  std::vector<Expr> subscripts;
  for (const size_t place : known->second.places) {
    subscripts.push_back(var(pattern.indices[place]));
  }
  return access(known->second.tensor, std::move(subscripts));
}

/// A function is stored over one box for all its readers, which may be far apart if nothing bounds
/// it. Any other tensor has no value outside its shape.
bool CommonWork::is_bounded_function(const Symbol& tensor) {
  const Tensor& declared = program_.tensor(tensor);
  return declared.rank == 0 || (declared.role == Role::Function &&
                                std::ranges::all_of(shapes_.of(tensor), &Interval::is_bounded));
}

Expr CommonWork::equal_to(const Definition& definition) {
  Expr read = read_of_known(pattern_of(definition.value));
  if (!read || is_bounded_function(read.symbol())) {
    return read;
  }
  const std::vector<Expr>& shape = program_.tensor(definition.tensor).shape;
  const std::vector<Expr>& source = program_.tensor(read.symbol()).shape;
  for (size_t d = 0; d < read.args().size(); ++d) {
    const size_t own =
        std::ranges::find(definition.indices, read.arg(d).symbol()) - definition.indices.begin();
    if (own >= shape.size() || source.empty() || !shapes_.are_equal(shape[own], source[d])) {
      return {};
    }
  }
  return read;
}

Expr CommonWork::with_shared_reductions(const Expr& value) {
  struct Seen {
    Expr reduction;
    std::vector<Symbol> free_indices;
  };
  std::unordered_multimap<Expr, Seen, ExprHash> seen;

  const Expr shared = replace(value, [&](const Expr& node) {
    if (node.op() != Op::Reduce) {
      return Expr();
    }
    Pattern pattern = pattern_of(node);
    if (Expr read = read_of_known(pattern); read && is_bounded_function(read.symbol())) {
      return read;
    }
    const std::set<Symbol> free = free_variables(node);
    std::erase_if(pattern.indices, [&](const Symbol& index) { return !free.contains(index); });
    for (auto [other, end] = seen.equal_range(pattern.expr); other != end; ++other) {
      if (other->second.free_indices == pattern.indices) {
        return other->second.reduction;
      }
    }
    seen.emplace(pattern.expr, Seen{node, pattern.indices});
    return Expr();
  });
  const std::vector<Symbol> before = reduction_indices(value);
  const std::vector<Symbol> after = reduction_indices(shared);
  return std::ranges::mismatch(before, after).in2 == after.end() ? shared : value;
}

}  // namespace weft::frontend
