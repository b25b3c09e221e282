#!/usr/bin/python3
"""Derives the approximations behind braze's math functions, and writes ir/dialect/coefficients.h.

Needs python3-mpmath and clang-format-22, and takes under a minute.
"""

import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from minimax import Function, Problem, Real, solve
from mpmath import mp

HEADER = Path(__file__).resolve().parent.parent / "ir/dialect/coefficients.h"

PREAMBLE = """\
// Written by scripts/coefficients.py; change that, not this.
#pragma once

#include <array>
#include <initializer_list>

namespace braze::ir::coefficients {

/// Two polynomials, from the lowest degree up. An empty denominator is 1.
struct Rational {
  std::initializer_list<double> numerator = {};
  std::initializer_list<double> denominator = {};
};

/// One function at each accuracy that needs it. The error beside each is that of exact arithmetic,
/// scaled to its effect on the final result.
struct Approximation {
  Rational fast = {};
  Rational f32 = {};
  Rational f64 = {};
};
"""

BITS = {"fast": 24, "f32": 24, "f64": 53}

# Half the width of exp's reduced range, and the end of that of the series for atanh, squared. The
# rounding of a reduction can overshoot a little.
EXP_RANGE = mp.ln2 / 2 * 1.005
ATANH_RANGE = (3 - 2 * mp.sqrt(2)) ** 2 * 1.001


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    problems: dict[str, Problem]


def table(
    name: str,
    meaning: str,
    function: Function,
    interval: tuple[Real, Real],
    *,
    weight: Function | None = None,
    constant: float | None = None,
    **degrees: int | tuple[int, int],
) -> Table:
    """A function that differs only in degree between accuracies. By default errors are relative."""
    problems = {
        accuracy: Problem(
            function,
            weight or (lambda x: 1 / function(x)),
            interval,
            degree if isinstance(degree, tuple) else (degree, 0),
            constant,
        )
        for accuracy, degree in degrees.items()
    }
    return Table(name, meaning, problems)


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def erfc_root(
    interval: tuple[float, float], degrees: tuple[int, int], least: float, constant: float | None
) -> Problem:
    """The eighth root of erfc, whose values below `least` need only stay small."""
    return Problem(
        lambda x: mp.root(mp.erfc(x), 8),
        lambda x: 8 * max(mp.erfc(x), least) ** (7 / 8),
        interval,
        degrees,
        constant,
    )


def gelu_tail_root(tail: Function, root: int, end: float, degrees: tuple[int, int]) -> Problem:
    """A root of `tail`, weighted for the absolute error of `x * tail(x)`, and near 0 for more."""
    return Problem(
        lambda x: mp.root(tail(x), root),
        lambda x: root * max(x, 0.15) * tail(x) ** (1 - 1 / root),
        (0, end),
        degrees,
    )


def normal_tail(x: Real) -> Real:
    return mp.ncdf(-x)


def tanh_tail(x: Real) -> Real:
    return 1 / (1 + mp.exp(mp.sqrt(8 / mp.pi) * (x + mp.mpf("0.044715") * x**3)))


def exponential_tables() -> Iterator[Table]:
    yield table(
        "exp",
        "exp(r), for |r| <= ln 2 / 2.",
        mp.exp,
        (-EXP_RANGE, EXP_RANGE),
        constant=1,
        fast=4,
        f32=5,
        f64=11,
    )
    yield table(
        "exp_of_negative",
        "exp(-r), for |r| <= ln 2 / 2.",
        lambda r: mp.exp(-r),
        (-EXP_RANGE, EXP_RANGE),
        constant=1,
        fast=3,
        f32=5,
        f64=11,
    )
    yield table(
        "exp_rest",
        "(exp(r) - 1 - r) / r^2, for |r| <= ln 2 / 2.",
        lambda r: (mp.expm1(r) - r) / r**2,
        (-EXP_RANGE, EXP_RANGE),
        weight=lambda r: r,
        fast=2,
        f32=4,
        f64=10,
    )
    yield table(
        "exp2_rest",
        "(2^r - 1 - r ln 2) / r^2, for |r| <= 1 / 2.",
        lambda r: (mp.expm1(r * mp.ln2) - r * mp.ln2) / r**2,
        (-EXP_RANGE / mp.ln2, EXP_RANGE / mp.ln2),
        weight=lambda r: r**2 / 2**r,
        fast=2,
        f32=4,
        f64=9,
    )
    tanh_ratio = of_square(lambda x: mp.tanh(x) / x)
    reduced = (0, (EXP_RANGE / 2) ** 2)
    yield Table(
        "tanh_ratio",
        "tanh(r) / r in r^2, for |r| <= ln 2 / 4; if fast, for |r| <= 5.2, and rising beyond.",
        {
            "fast": Problem(tanh_ratio, mp.sqrt, (0, 5.2**2), (2, 2), 1),
            "f32": Problem(tanh_ratio, lambda _: 1, reduced, (2, 0), 1),
            "f64": Problem(tanh_ratio, lambda _: 1, reduced, (6, 0), 1),
        },
    )
    yield table(
        "erf_rest",
        "erf(x) / x - 1 in x^2, for |x| <= 1.",
        of_square(lambda x: mp.erf(x) / x - 1),
        (0, 1),
        weight=of_square(lambda x: x / mp.erf(x)),
        f32=5,
        f64=11,
    )
    yield Table(
        "erfc_root",
        "erfc(x)^(1/8), from 1 to 4, or to 6 for `f64`; if fast, from 0 to 4.",
        {
            "fast": erfc_root((0, 4), (5, 0), 1e-6, 1),
            "f32": erfc_root((1, 4), (6, 0), 2**-26, None),
            "f64": erfc_root((1, 6), (8, 7), 2**-55, None),
        },
    )


def logarithm_tables() -> Iterator[Table]:
    yield table(
        "atanh_rest",
        "2 (atanh(s) - s) / s^3 in s^2, for |s| <= 3 - sqrt(8).",
        of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        (0, ATANH_RANGE),
        weight=lambda z: z / 2,
        fast=0,
        f32=2,
        f64=6,
    )
    yield table(
        "atanh_fine_rest",
        "2 (atanh(s) - s - s^3 / 3) / s^5 in s^2, for the same `s`.",
        of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        (0, ATANH_RANGE),
        weight=lambda z: z**2 / 2,
        f32=2,
        f64=7,
    )


def trigonometric_tables() -> Iterator[Table]:
    reduced = (0, (mp.pi / 4 * 1.02) ** 2)
    yield table(
        "sin_ratio",
        "sin(r) / r in r^2, for |r| <= pi / 4.",
        of_square(mp.sinc),
        reduced,
        constant=1,
        fast=2,
        f32=3,
        f64=6,
    )
    yield table(
        "cos",
        "cos(r) in r^2, for |r| <= pi / 4.",
        of_square(mp.cos),
        reduced,
        constant=1,
        fast=2,
        f32=3,
        f64=7,
    )


def activation_tables() -> Iterator[Table]:
    yield table(
        "log1p_ratio",
        "log(1 + x) / x, from 0 to 1.",
        lambda x: mp.log1p(x) / x,
        (0, 1),
        constant=1,
        fast=4,
        f32=8,
        f64=(6, 7),
    )
    yield Table(
        "gelu_tail_root",
        "The square root of -gelu(-x) / x, from 0 to 5.6; if fast, the fourth root, to 4.25.",
        {
            "fast": gelu_tail_root(normal_tail, 4, 4.25, (5, 0)),
            "f32": gelu_tail_root(normal_tail, 2, 5.6, (5, 5)),
        },
    )
    yield Table(
        "tanh_gelu_tail_root",
        "The same for GELU's formula with tanh.",
        {"fast": gelu_tail_root(tanh_tail, 4, 4.25, (5, 0))},
    )
    yield table(
        "normal_logit_rest",
        "(logit(gelu(x) / x) / x - sqrt(8 / pi)) / x^2 in x^2, up to 74.",
        of_square(lambda x: (mp.log(mp.ncdf(x) / mp.ncdf(-x)) / x - mp.sqrt(8 / mp.pi)) / x**2),
        (0, 74),
        weight=of_square(lambda x: x**4 * mp.ncdf(x) * max(mp.ncdf(-x), 1e-17)),
        f64=(9, 9),
    )


def braced(numbers: Iterable[Real]) -> str:
    return "{" + ", ".join(repr(float(number)) for number in numbers) + "}"


def declare_table(entry: Table) -> str:
    lines = [f"/// {entry.meaning}", f"inline constexpr Approximation {entry.name}{{"]
    for accuracy, problem in entry.problems.items():
        fit = solve(problem, BITS[accuracy])
        fields = [f".numerator = {braced(fit.numerator)}"]
        if len(fit.denominator) > 1:
            fields.append(f".denominator = {braced(fit.denominator)}")
        lines += [f"// Error {fit.error:.1e}.", f".{accuracy} = {{{', '.join(fields)}}},"]
    return "\n".join([*lines, "};\n"])


def declare_array(name: str, meaning: str, numbers: Iterable[Real]) -> str:
    return f"/// {meaning}\ninline constexpr std::array {name}{braced(numbers)};\n"


def pieces(value: Real, widths: Iterable[int]) -> Iterator[Real]:
    """Positive numbers of so many bits each, whose sum approaches `value`."""
    for width in widths:
        piece = mp.fadd(value, 0, prec=width, rounding="d")
        value -= piece
        yield piece


def declare_constants() -> Iterator[str]:
    yield declare_array("ln2", "ln 2, as 15 bits and the rest.", pieces(mp.ln2, [15, 53]))
    for name, meaning, value in [
        ("log2_linear", "2 / ln 2", 2 / mp.ln2),
        ("log2_cubic", "2 / (3 ln 2)", 2 / (3 * mp.ln2)),
    ]:
        yield declare_array(name, f"{meaning}, as 24 bits and the rest.", pieces(value, [24, 53]))
    for name, widths in {
        "half_pi_f32": [24, 24, 24],
        "half_pi_f64": [53, 53, 53],
        "short_half_pi_f32": [15, 15, 15, 24],
        "short_half_pi_f64": [33, 33, 33, 53],
    }.items():
        yield declare_array(name, f"pi / 2, in pieces of {widths} bits.", pieces(mp.pi / 2, widths))
    with mp.workprec(1400):
        digits = [mp.floor(2 ** (24 * place) / (2 * mp.pi)) % 2**24 for place in range(1, 51)]
    yield declare_array("turns_per_radian", "The digits of 1 / (2 pi) in base 2^24.", digits)


def main() -> None:
    tables = [
        *exponential_tables(),
        *logarithm_tables(),
        *trigonometric_tables(),
        *activation_tables(),
    ]
    parts = [
        PREAMBLE,
        *map(declare_table, tables),
        *declare_constants(),
        "}  // namespace braze::ir::coefficients\n",
    ]
    HEADER.write_text("\n".join(parts))
    subprocess.run(["clang-format-22", "-i", HEADER], check=True)


if __name__ == "__main__":
    main()
