#include "codegen/math/remainder.h"

#include "codegen/math/format.h"

namespace weft::codegen::math {
namespace {

using ir::Scalar;
using ir::Symbol;

/// C's `fmod`: exact, with the sign of `a`.
Term truncated_remainder(const Term& a, const Term& b) {
  const Term dividend = convert(Scalar::F64, abs(a));
  const Term divisor = convert(Scalar::F64, abs(b));
  Term rest = ir::call(dividend.type(), remainder_name, {dividend.expr(), divisor.expr()});
  if (a.type().scalar == Scalar::F32) {
    // In f64, a short quotient of two f32 values floors rightly and multiplies back exactly.
    const Term quotient = floor(dividend / divisor);
    rest = select_rarely((quotient > 0x1p24) | equal(divisor, infinity), rest,
                         dividend - quotient * divisor);
  }
  return flip_sign(convert(a.type().scalar, rest), a);
}

/// Whether truncating the quotient rounded it up.
Term has_wrong_sign(const Term& rest, const Term& b) {
  return unequal(rest, 0) & ((rest < 0) ^ (b < 0));
}

}  // namespace

Term floor_divide(const Term& a, const Term& b) {
  const Term rest = truncated_remainder(a, b);
  const Term truncated = (a - rest) / b;
  const Term quotient = select(has_wrong_sign(rest, b), truncated - 1, truncated);
  // The quotient is an integer but for rounding.
  const Term whole = floor(quotient);
  const Term nearest = select(quotient - whole > 0.5, whole + 1, whole);
  return select(equal(b, 0), a / b, flip_sign(abs(nearest), a / b));
}

Term modulo(const Term& a, const Term& b) {
  const Term rest = truncated_remainder(a, b);
  return flip_sign(abs(select(has_wrong_sign(rest, b), rest + b, rest)), b);
}

Routine remainder_routine() {
  const Symbol dividend_symbol("dividend", Scalar::F64);
  const Symbol divisor_symbol("divisor", Scalar::F64);
  const Symbol rest_symbol("rest", Scalar::F64);
  const Symbol step_symbol("step", Scalar::F64);
  const Term dividend = ir::var(dividend_symbol);
  const Term divisor = ir::var(divisor_symbol);
  const Term rest = ir::read(rest_symbol);
  const Term step = ir::read(step_symbol);

  const Term is_defined = (dividend < infinity) & (divisor > 0);
  const ir::While raise{(step * 2 <= rest).expr(), {{ir::Assign{step_symbol, (step * 2).expr()}}}};
  const ir::While subtract{
      (rest >= divisor).expr(),
      {{ir::Assign{rest_symbol, select(rest >= step, rest - step, rest).expr()}},
       {ir::Assign{step_symbol, (step * 0.5).expr()}}}};
  return {{dividend_symbol, divisor_symbol},
          {{ir::Declare{rest_symbol, select(is_defined, dividend, not_a_number).expr()}},
           {ir::Declare{step_symbol, divisor.expr()}},
           {raise},
           {subtract}},
          rest.expr()};
}

}  // namespace weft::codegen::math
