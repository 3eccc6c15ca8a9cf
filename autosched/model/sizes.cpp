#include "autosched/model/sizes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using namespace ir;

constexpr double far = 1e12;
constexpr Range anything{-far, far, unknown_data};
/// A larger expression may be a graph whose tree is too large to walk.
constexpr uint32_t max_evaluated_size = 500;
/// For a scalar such as a radius or a number of steps.
constexpr int64_t guessed_scalar = 16;

/// Tensors of any rank tend to have some millions of elements.
int64_t guess_for(const Program& program, const Symbol& size) {
  int rank = 0;
  for (const Symbol& parameter : program.parameters) {
    const Tensor& tensor = program.tensor(parameter);
    if (std::ranges::any_of(tensor.shape, [&](const Expr& extent) { return uses(extent, size); })) {
      rank = std::max(rank, tensor.rank);
    }
  }
  constexpr int64_t by_rank[] = {guessed_scalar, 1 << 18, 1024, 128, 64};
  return by_rank[std::min(rank, 4)];
}

Range spanning(std::initializer_list<double> values, Unknowns unknowns) {
  return {std::clamp(std::min(values), -far, far), std::clamp(std::max(values), -far, far),
          unknowns};
}

Range quotient(const Range& a, const Range& b) {
  if (b.first < 1) {
    return anything;
  }
  return spanning({std::floor(a.first / b.first), std::floor(a.first / b.last),
                   std::floor(a.last / b.first), std::floor(a.last / b.last)},
                  a.unknowns | b.unknowns);
}

Range remainder(const Range& a, const Range& b) {
  if (b.first < 1) {
    return anything;
  }
  const double base = std::floor(a.first / b.first) * b.first;
  if (b.first == b.last && a.last - base < b.first) {
    return {a.first - base, a.last - base, a.unknowns | b.unknowns};
  }
  return {0, b.last - 1, a.unknowns | b.unknowns};
}

}  // namespace

int64_t Range::extent() const {
  return static_cast<int64_t>(std::clamp(last - first + 1, 1.0, 0x1p31));
}

Range Range::middle() const {
  return middle(1);
}

Range Range::middle(int64_t count) const {
  if (count >= extent()) {
    return *this;
  }
  const double start = first + std::floor(static_cast<double>(extent() - count) / 2);
  return {start, start + static_cast<double>(count - 1), unknowns};
}

Range hull(const Range& a, const Range& b) {
  return {std::min(a.first, b.first), std::max(a.last, b.last), a.unknowns | b.unknowns};
}

Sizes::Sizes(const Program& program, const Assumptions& assumptions) {
  for (const SizeBinding& binding : program.sizes) {
    add(binding.size, guess_for(program, binding.size), binding.is_const, assumptions);
  }
  for (const Symbol& parameter : program.parameters) {
    const Tensor& tensor = program.tensor(parameter);
    if (tensor.role == Role::Scalar && parameter.type().is_integer()) {
      const auto usual = tensor.default_value ? as_integer(tensor.default_value) : std::nullopt;
      add(parameter, usual.value_or(guess_for(program, parameter)), tensor.is_const, assumptions);
    }
  }
  for (const auto& [symbol, value] : program.fixed) {
    const auto fixed = static_cast<double>(as_integer(value).value_or(0));
    values_[symbol] = {fixed, fixed};
  }
}

void Sizes::add(const Symbol& symbol, int64_t guess, bool is_const,
                const Assumptions& assumptions) {
  const auto given = assumptions.likely.find(symbol.name());
  const auto value = static_cast<double>(given != assumptions.likely.end() ? given->second : guess);
  Unknowns bit = unknown_data;
  if (assumptions.certain.contains(symbol.name())) {
    bit = 0;
  } else if (names_.size() < 63) {
    bit = Unknowns{1} << names_.size();
    names_.push_back(symbol.name());
    const_ |= is_const ? bit : 0;
  }
  values_[symbol] = {value, value, bit};
}

Range Sizes::range_of(const Expr& expr, const Scope& scope) const {
  if (!expr || expr->tree_size > max_evaluated_size) {
    return anything;
  }
  switch (expr.op()) {
    case Op::Constant:
      return spanning({static_cast<double>(expr->integer)}, 0);
    case Op::Var: {
      const auto index = std::ranges::find(scope, expr.symbol(), &Scope::value_type::first);
      if (index != scope.end()) {
        return index->second;
      }
      const auto size = values_.find(expr.symbol());
      return size != values_.end() ? size->second : anything;
    }
    case Op::Cast:
      return expr.arg(0).type().is_integer() ? range_of(expr.arg(0), scope) : anything;
    case Op::If:
    case Op::Select:
      // The other side is for the edge of a padded tensor.
      return expr.arg(0)->reads_memory
                 ? hull(range_of(expr.arg(1), scope), range_of(expr.arg(2), scope))
                 : range_of(expr.arg(1), scope);
    case Op::Access:
      return expr.type().bytes() <= 2 ? Range{0, std::exp2(expr.type().bits()) - 1, unknown_data}
                                      : anything;
    case Op::Neg: {
      const Range a = range_of(expr.arg(0), scope);
      return {-a.last, -a.first, a.unknowns};
    }
    default:
      return expr.args().size() == 2 ? of_arithmetic(expr, scope) : anything;
  }
}

Range Sizes::of_arithmetic(const Expr& expr, const Scope& scope) const {
  const Range a = range_of(expr.arg(0), scope);
  const Range b = range_of(expr.arg(1), scope);
  const Unknowns unknowns = a.unknowns | b.unknowns;
  switch (expr.op()) {
    case Op::Add:
      return spanning({a.first + b.first, a.last + b.last}, unknowns);
    case Op::Sub:
      return spanning({a.first - b.last, a.last - b.first}, unknowns);
    case Op::Mul:
      return spanning({a.first * b.first, a.first * b.last, a.last * b.first, a.last * b.last},
                      unknowns);
    case Op::Min:
      return {std::min(a.first, b.first), std::min(a.last, b.last), unknowns};
    case Op::Max:
      return {std::max(a.first, b.first), std::max(a.last, b.last), unknowns};
    case Op::FloorDiv:
      return quotient(a, b);
    case Op::Mod:
      return remainder(a, b);
    default:
      return anything;
  }
}

int64_t Sizes::likely(const Expr& expr) const {
  return static_cast<int64_t>(range_of(expr).middle().first);
}

int64_t Sizes::likely(const std::string& name) const {
  const auto found =
      std::ranges::find_if(values_, [&](const auto& one) { return one.first.name() == name; });
  return found != values_.end() ? static_cast<int64_t>(found->second.first) : 0;
}

std::string Sizes::only_size(Unknowns unknowns) const {
  const bool is_one = std::has_single_bit(unknowns) && unknowns != unknown_data;
  return is_one ? names_[std::countr_zero(unknowns)] : "";
}

}  // namespace weft::autosched
