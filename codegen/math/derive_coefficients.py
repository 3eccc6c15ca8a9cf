"""Writes coefficients.h to standard output. Needs mpmath; clang-format lays out the result.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which comes close to the
minimax one. Its coefficients are rounded one at a time, lowest first, and the others are fitted
again, so that they make up for the rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf

mp.prec = 400

SINGLE = 24
DOUBLE = 53

Curve = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Fit:
    """A function to approximate on [low, high]. `weight` turns its error into the result's."""

    name: str
    meaning: str
    function: Curve
    weight: Curve
    low: mpf
    high: mpf
    precision: int
    terms: int


def rounded(value: mpf, precision: int) -> mpf:
    with mp.workprec(precision):
        return +value


def polynomial(fit: Fit) -> list[mpf]:
    count = 6 * fit.terms
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    rows = mp.matrix([[fit.weight(x) * x**k for k in range(fit.terms)] for x in nodes])
    gram = rows.T * rows
    goal = rows.T * mp.matrix([fit.weight(x) * fit.function(x) for x in nodes])
    coefficients = []
    for k in range(fit.terms):
        best = mp.lu_solve(gram[k:, k:], goal[k:, 0])
        coefficients.append(rounded(best[0], fit.precision))
        goal -= gram[:, k] * coefficients[-1]
    return coefficients


def atanh_tail(z: mpf) -> mpf:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def fits(precision: int) -> list[Fit]:
    def fit(
        name: str,
        meaning: str,
        curves: tuple[Curve, Curve],
        interval: tuple[float, float],
        terms: tuple[int, int],
    ) -> Fit:
        suffix, count = ("f32", terms[0]) if precision == SINGLE else ("f64", terms[1])
        low, high = map(mpf, interval)
        return Fit(f"{name}_{suffix}", meaning, *curves, low, high, precision, count)

    return [
        fit(
            "exp",
            "exp(r) = 1 + r + r^2 P(r)",
            (lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r)),
            (-0.3467, 0.3467),
            (5, 11),
        ),
        fit(
            "log", "2 atanh(s) = 2 s + s^3 P(s^2)", (atanh_tail, lambda z: z), (0, 0.02944), (3, 7)
        ),
        fit(
            "sin",
            "sin(r) = r + r^3 P(r^2)",
            (lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, lambda z: z),
            (0, 0.617),
            (3, 6),
        ),
        fit(
            "cos",
            "cos(r) = 1 + r^2 P(r^2)",
            (lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z),
            (0, 0.617),
            (4, 7),
        ),
        fit(
            "erf",
            "erf(x) = x + x P(x^2)",
            (lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda _: mpf(1)),
            (0, 1),
            (7, 13),
        ),
        fit(
            "erfc",
            "erf(1 + u) = 1 - P(u)^4",
            (lambda u: mp.erfc(1 + u) ** 0.25, lambda u: mp.erfc(1 + u) ** 0.75),
            (0, 3 if precision == SINGLE else 5),
            (9, 21),
        ),
    ]


def pieces(value: mpf, precisions: list[int]) -> list[mpf]:
    """Numbers of the given lengths whose sum is closest to `value`."""
    result: list[mpf] = []
    for precision in precisions:
        result.append(rounded(value - sum(result), precision))
    return result


def inverse_turn_words() -> list[str]:
    with mp.workprec(1400):
        bits = int(mp.ldexp(1 / (2 * mp.pi), 64 * 19))
    return [f"0x{(bits >> (64 * i)) % 2**64:016x}" for i in reversed(range(20))]


def print_array(name: str, comment: str, element: str, values: list[str]) -> None:
    print(f"/// {comment}")
    print(f"inline constexpr std::array<{element}, {len(values)}> {name}{{{', '.join(values)}}};")


def print_reals(name: str, comment: str, values: list[mpf]) -> None:
    print_array(name, comment, "double", [repr(float(value)) for value in values])


def main() -> None:
    print("// Written by derive_coefficients.py. Polynomials list their constant term first.")
    print("#pragma once\n\n#include <array>\n#include <cstdint>\n")
    print("namespace weft::codegen::math::coefficients {\n")
    precise_log = Fit(
        "precise_log",
        "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2)",
        lambda z: (atanh_tail(z) - mpf(2) / 3) / z,
        lambda z: z**2,
        mpf(0),
        mpf(0.02944),
        DOUBLE,
        8,
    )
    for fit in [*fits(SINGLE), *fits(DOUBLE), precise_log]:
        comment = f"{fit.meaning}, with P fitted on [{float(fit.low):g}, {float(fit.high):g}]."
        print_reals(fit.name, comment, polynomial(fit))
    print("\n// Constants as sums. A short piece times a small integer is exact.\n")
    print_reals("ln2_f32", "Of 15 and 24 bits.", pieces(mp.ln2, [15, SINGLE]))
    print_reals("ln2_f64", "Of 41 and 53 bits.", pieces(mp.ln2, [41, DOUBLE]))
    print_reals("half_pi", "Of 33, 33, 33 and 53 bits.", pieces(mp.pi / 2, [33, 33, 33, DOUBLE]))
    print_reals("two_pi", "Of 53 bits each.", pieces(2 * mp.pi, [DOUBLE, DOUBLE]))
    print_reals("two_thirds", "Of 53 bits each.", pieces(mpf(2) / 3, [DOUBLE, DOUBLE]))
    comment = "The bits of 1 / (2 pi). The binary point follows the first word."
    print_array("inverse_turn", comment, "uint64_t", inverse_turn_words())
    print("\n}  // namespace weft::codegen::math::coefficients")


if __name__ == "__main__":
    main()
