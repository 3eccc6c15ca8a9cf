#include "frontend/range/fault_finder.h"

#include <algorithm>
#include <string>

#include "ir/early_exit.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;

constexpr size_t most_sites = (size_t{1} << (63 - ir::fault_site_shift)) - 1;

std::set<size_t> dimensions_used(const Evaluation& temporary, const Fault& fault) {
  std::set<size_t> dimensions;
  for (size_t i = 0; i < temporary.binders.size(); ++i) {
    if (ir::uses(fault.code, temporary.binders[i].index)) {
      dimensions.insert(i);
    }
  }
  return dimensions;
}

}  // namespace

size_t SiteTable::number(const Site& site) {
  const auto [place, is_new] = numbers_.emplace(site.condition(), sites_.size());
  if (is_new && sites_.size() >= most_sites) {
    throw ir::Error(site.access->location,
                    "more than " + std::to_string(most_sites) + " subscripts depend on data",
                    "split the kernel");
  }
  if (is_new) {
    sites_.push_back({describe(site), site.extent, site.access->location});
  }
  return place->second;
}

Fault FaultFinder::of(const ir::Expr& expr) {
  if (!expr->reads_memory || counted_.empty()) {
    return {};
  }
  auto found = known_.find(expr);
  if (found == known_.end()) {
    found = known_.emplace(expr, of_operation(expr)).first;
  }
  return found->second;
}

Fault FaultFinder::over(const std::vector<ir::Binder>& binders, Fault body) {
  std::vector<Fault> bounds;
  bounds.reserve(binders.size());
  for (const ir::Binder& binder : binders) {
    bounds.push_back(either(of(binder.begin), of(binder.end)));
  }
  return frontend::over(binders, bounds, std::move(body), ranges_);
}

Fault FaultFinder::of(const ir::Update& update) {
  const Fault point = either(of(target_of(update)), of(update.value));
  return over(update.indices,
              update.where ? then(of(update.where), choice(update.where, point, {})) : point);
}

// A declared member of a recurrence is read before its fault is known. It starts with none, and
// gains one, and then dimensions, until a round finds no more.
std::vector<HiddenTensor> FaultFinder::define(const std::vector<const Evaluation*>& temporaries) {
  std::map<const Evaluation*, Dimensions> assumed;
  while (true) {
    for (const auto& [temporary, dimensions] : assumed) {
      announce(*temporary, dimensions, {});
    }
    std::vector<HiddenTensor> hidden;
    bool is_settled = true;
    for (const Evaluation* temporary : temporaries) {
      const Fault fault = of(temporary->values.back());
      if (!fault) {
        continue;
      }
      Dimensions dimensions = dimensions_used(*temporary, fault);
      if (!needs_.is_declared_member(*temporary)) {
        announce(*temporary, dimensions, fault);
      } else if (const auto [place, is_new] = assumed.emplace(temporary, dimensions);
                 is_new || !std::ranges::includes(place->second, dimensions)) {
        place->second.merge(dimensions);
        is_settled = false;
        continue;
      } else {
        dimensions = place->second;
      }
      hidden.push_back(hide(*temporary, dimensions, fault));
    }
    if (is_settled) {
      return hidden;
    }
    known_.clear();
  }
}

/// Makes reads of `temporary` read a new hidden tensor.
void FaultFinder::announce(const Evaluation& temporary, const Dimensions& dimensions, Fault fault) {
  std::vector<ir::Expr> subscripts;
  for (const size_t dimension : dimensions) {
    subscripts.push_back(ir::var(temporary.binders[dimension].index));
  }
  const ir::Symbol hidden(temporary.tensor.name() + "_fault", ir::Scalar::I64);
  fault.code = ir::access(hidden, std::move(subscripts), 0, temporary.location);
  elements_[temporary.tensor] = {temporary.binders, std::move(fault)};
}

HiddenTensor FaultFinder::hide(const Evaluation& temporary, const Dimensions& dimensions,
                               Fault fault) const {
  const bool is_declared = needs_.is_declared_member(temporary);
  const ir::Symbol& symbol = elements_.at(temporary.tensor).fault.code.symbol();
  HiddenTensor hidden{{.symbol = symbol,
                       .role = is_declared ? ir::Role::Declared : ir::Role::Function,
                       .rank = static_cast<int>(dimensions.size()),
                       .is_hidden = true,
                       .location = temporary.location},
                      {.tensor = symbol, .location = temporary.location}};
  ir::Substitution fresh;
  for (size_t i = 0; i < temporary.binders.size(); ++i) {
    const auto& [index, begin, end] = temporary.binders[i];
    if (dimensions.contains(i)) {
      fresh[index] = ir::var(hidden.definition.indices.emplace_back(index.name(), index.type()));
    }
    if (is_declared && dimensions.contains(i)) {
      hidden.tensor.shape.push_back(end);
    } else if (is_declared) {
      // An empty tensor has no cycle, whatever the data say, so neither may its fault.
      fault = choice(ir::make(Op::Less, {begin, end}), fault, {});
    }
  }
  const ir::Expr code = skip_ ? choice(skip_, {}, fault).code : fault.code;
  hidden.definition.value = with_fresh_binders(ir::substitute(code, fresh));
  return hidden;
}

Fault FaultFinder::of_operation(const ir::Expr& expr) {
  const Op op = expr.op();
  if (ir::is_search(expr)) {
    return then(either(of(expr.arg(1)), of(expr.arg(2))), in_search(expr, of(expr.arg(3))));
  }
  if (op == Op::Reduce) {
    return over(ir::as_reduction(expr).binders, of(expr.args().back()));
  }
  if (op == Op::If || op == Op::And || op == Op::Or) {
    return of_lazy(expr);
  }
  Fault operands;
  for (const ir::Expr& arg : expr.args()) {
    operands = either(operands, of(arg));
  }
  return op == Op::Access ? then(operands, of_element(expr)) : operands;
}

Fault FaultFinder::of_lazy(const ir::Expr& expr) {
  const Fault condition = of(expr.arg(0));
  const Fault yes = expr.op() == Op::Or ? Fault() : of(expr.arg(1));
  const Fault no = expr.op() == Op::And ? Fault() : of(expr.args().back());
  return then(condition, choice(expr.arg(0), yes, no));
}

/// The fault of an access whose subscripts have none.
Fault FaultFinder::of_element(const ir::Expr& access) {
  Fault outside;
  for (const Site& site : needs_.sites(access)) {
    if (counted_.contains(site.condition())) {
      outside = either(outside, site_fault(site, table_.number(site)));
    }
  }
  if (const ir::Expr unfolded = needs_.unfolded(access)) {
    return then(outside, of(unfolded));
  }
  const auto found = elements_.find(access.symbol());
  return found != elements_.end() ? then(outside, at(found->second, access.args())) : outside;
}

Fault FaultFinder::at(const ElementFault& element, const std::vector<ir::Expr>& subscripts) {
  constexpr uint32_t largest_followed = 64;  // Nodes. Chains of temporaries would let it grow.
  ir::Substitution values;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    values[element.binders[i].index] = subscripts[i];
  }
  Fault fault = element.fault;
  fault.code = ir::substitute(fault.code, values);
  std::erase_if(fault.certain, [&](CertainSite& site) {
    site.subscript = ir::substitute(site.subscript, values);
    uint64_t size = site.subscript->tree_size;
    for (ir::Expr& proviso : site.provisos) {
      proviso = ir::substitute(proviso, values);
      size += proviso->tree_size;
    }
    return size > largest_followed;
  });
  return fault;
}

}  // namespace weft::frontend
