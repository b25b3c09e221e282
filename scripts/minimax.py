"""Weighted minimax approximation by polynomials and rational functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from mpmath import mp

Real: TypeAlias = Any
Function: TypeAlias = Callable[[Real], Real]

mp.dps = 90


@dataclass(frozen=True)
class Problem:
    """Minimise the greatest `weight(x) * abs(P(x) / Q(x) - function(x))` over `interval`."""

    function: Function
    weight: Function
    interval: tuple[Real, Real]
    # Of P and Q. Q(0) is 1.
    degrees: tuple[int, int]
    # P(0), if it is prescribed.
    constant: float | None = None


@dataclass(frozen=True)
class Fit:
    """Coefficients from the lowest degree up, and the weighted error that they leave."""

    numerator: list[float]
    denominator: list[float]
    error: float


def round_to(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def least_squares(
    columns: Sequence[Sequence[Real]],
    target: Sequence[Real],
    weights: Sequence[Real],
    known: dict[int, Real],
) -> list[Real]:
    """The combination of `columns` nearest to `target`, given the `known` factors."""
    free = [j for j in range(len(columns)) if j not in known]
    rest = [t - mp.fdot((c, columns[j][i]) for j, c in known.items()) for i, t in enumerate(target)]
    weighted = [[w * c for w, c in zip(weights, columns[j], strict=True)] for j in free]
    gram = mp.matrix([[mp.fdot(row, columns[j]) for j in free] for row in weighted])
    solution = mp.lu_solve(gram, [mp.fdot(row, rest) for row in weighted])
    factors = known | dict(zip(free, solution, strict=True))
    return [factors[j] for j in range(len(columns))]


def solve(problem: Problem, bits: int, iterations: int = 25) -> Fit:
    """Lawson's reweighted least squares on `P - function * Q`, divided by the last `Q`.

    The coefficients are then rounded to `bits` one at a time, so that those still free make up for
    each rounding.
    """
    low, high = problem.interval
    top, bottom = problem.degrees
    count = 2 * (20 + 3 * (top + bottom))
    nodes = [mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    points = [low + (high - low) * (1 + node) / 2 for node in nodes]
    values = [problem.function(x) for x in points]
    weights = [abs(problem.weight(x)) for x in points]
    columns = [[x**j for x in points] for j in range(top + 1)]
    columns += [
        [-y * x**j for x, y in zip(points, values, strict=True)] for j in range(1, bottom + 1)
    ]
    known = {} if problem.constant is None else {0: mp.mpf(problem.constant)}

    def measure(factors: list[Real]) -> tuple[list[Real], list[Real]]:
        p, q = factors[top::-1], [*factors[:top:-1], 1]
        denominators = [mp.polyval(q, x) for x in points]
        rows = zip(points, values, weights, denominators, strict=True)
        return [w * abs(mp.polyval(p, x) / d - y) for x, y, w, d in rows], denominators

    emphasis = [mp.one] * count
    scales = [w**2 for w in weights]
    for iteration in range(iterations):
        errors, denominators = measure(least_squares(columns, values, scales, known))
        # The first passes only let the denominator settle.
        if iteration >= 5:
            worst = max(errors)
            emphasis = [e * error / worst for e, error in zip(emphasis, errors, strict=True)]
        scales = [e * (w / d) ** 2 for e, w, d in zip(emphasis, weights, denominators, strict=True)]

    for j in sorted(range(len(columns)), key=lambda j: j if j <= top else j - top):
        if j not in known:
            known[j] = round_to(least_squares(columns, values, scales, known)[j], bits)
    factors = [known[j] for j in range(len(columns))]
    errors, denominators = measure(factors)
    if min(denominators) <= 0:
        raise ArithmeticError("the approximation has a pole")
    rounded = [float(factor) for factor in factors]
    return Fit(rounded[: top + 1], [1.0, *rounded[top + 1 :]], float(max(errors)))
