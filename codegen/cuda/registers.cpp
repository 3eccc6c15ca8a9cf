#include "codegen/cuda/registers.h"

#include <algorithm>
#include <vector>

#include "codegen/cuda/accesses.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// A thread's coordinate on `axis` is `index / step % count`, for each element that it writes.
struct Digit {
  GpuAxis axis;
  int64_t count = 1;
  int64_t step = 1;

  bool is_of(const For& loop) const {
    return loop.gpu.is_within_block() && loop.gpu.stride == axis.stride && loop.limit == count &&
           (axis.wraps || !loop.gpu.wraps);
  }
};

/// Those of the first store, from the most significant; nothing if it does not have that form.
std::optional<std::vector<Digit>> digits_of(std::span<const Stmt> scope, const Symbol& buffer) {
  std::optional<std::vector<Digit>> digits;
  bool is_linear = true;
  for_each_access(scope, [&](const Access& access) {
    if (digits || !access.writes || access.buffer != buffer) {
      return;
    }
    digits.emplace();
    for (const For* loop : access.loops) {
      if (loop->gpu.is_within_block()) {
        const auto parts = Polynomial(access.index).linear_in(loop->index);
        const int64_t step = parts ? parts->coefficient.as_constant().value_or(0) : 0;
        is_linear = is_linear && step > 0;
        digits->push_back({loop->gpu, loop->limit, step});
      }
    }
    std::ranges::sort(*digits, std::greater(), &Digit::step);
  });
  return is_linear ? digits : std::nullopt;
}

/// Whether a sum of bounded loop indices lies in [0, end).
bool stays_below(const Polynomial& value, int64_t end, Loops loops) {
  int64_t least = value.constant();
  int64_t greatest = least;
  for (const Polynomial::Term& term : value.terms()) {
    const auto loop = std::ranges::find(loops, term.atoms.front().symbol(), &For::index);
    if (term.atoms.size() > 1 || loop == loops.end() || (*loop)->limit == 0) {
      return false;
    }
    (term.coefficient < 0 ? least : greatest) += term.coefficient * ((*loop)->limit - 1);
  }
  return least >= 0 && greatest < end;
}

/// The index without one digit, if that digit is the coordinate of the thread which accesses it.
std::optional<Polynomial> without_digit(const Polynomial& index, const Digit& digit, Loops loops) {
  const auto loop = std::ranges::find_if(loops, [&](const For* one) { return digit.is_of(*one); });
  const auto parts = loop != loops.end() ? index.linear_in((*loop)->index) : std::nullopt;
  if (!parts || parts->coefficient.as_constant() != digit.step) {
    return std::nullopt;
  }
  const int64_t period = digit.step * digit.count;
  Polynomial high(floor_divide(parts->rest.constant(), period) * period);
  for (const Polynomial::Term& term : parts->rest.terms()) {
    high = term.coefficient % period == 0 ? high + Polynomial(term) : high;
  }
  const Polynomial low = parts->rest - high;
  return stays_below(low, digit.step, loops) ? std::optional(high.floor_divided(digit.count) + low)
                                             : std::nullopt;
}

std::optional<Polynomial> own_index(const Expr& index, const std::vector<Digit>& digits,
                                    Loops loops) {
  std::optional<Polynomial> rest = Polynomial(index);
  for (const Digit& digit : digits) {
    rest = rest ? without_digit(*rest, digit, loops) : rest;
  }
  return rest;
}

bool is_constant_once_unrolled(const Polynomial& index, Loops loops) {
  return !index.to_expr()->reads_memory &&
         std::ranges::all_of(free_variables(index.to_expr()), [&](const Symbol& variable) {
           const auto loop = std::ranges::find(loops, variable, &For::index);
           return loop != loops.end() && (*loop)->limit > 0 && !(*loop)->gpu.is_within_block();
         });
}

}  // namespace

std::optional<OwnPart> find_own_part(std::span<const Stmt> scope, const Symbol& buffer,
                                     int64_t size) {
  const std::optional<std::vector<Digit>> digits = digits_of(scope, buffer);
  if (!digits) {
    return std::nullopt;
  }
  OwnPart part{size, true};
  for (size_t i = 0; i < digits->size(); ++i) {
    const Digit& digit = (*digits)[i];
    if (i > 0 && (*digits)[i - 1].step % (digit.step * digit.count) != 0) {
      return std::nullopt;
    }
    part.size = ceil_divide(part.size, digit.step * digit.count) * digit.step;
  }
  bool is_own = true;
  for_each_access(scope, [&](const Access& access) {
    if (access.buffer != buffer) {
      return;
    }
    const std::optional<Polynomial> index = own_index(access.index, *digits, access.loops);
    // Every thread that holds a copy of an element has to see each store to it.
    const auto is_digit = [&](const For* loop) {
      return !loop->gpu.is_within_block() || std::ranges::any_of(*digits, [&](const Digit& digit) {
        return digit.is_of(*loop) && digit.axis.wraps == loop->gpu.wraps;
      });
    };
    is_own = is_own && index && (!access.writes || std::ranges::all_of(access.loops, is_digit));
    part.has_constant_indices &= index && is_constant_once_unrolled(*index, access.loops);
  });
  return is_own ? std::optional(part) : std::nullopt;
}

void index_own_part(std::span<Stmt> scope, const Symbol& buffer) {
  const std::vector<Digit> digits = *digits_of(scope, buffer);
  rewrite_indices(scope, buffer, [&](const Expr& index, Loops loops) {
    return own_index(index, digits, loops)->to_expr();
  });
}

}  // namespace weft::codegen::cuda
