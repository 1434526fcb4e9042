"""Print the polynomials of reference/src/gmm/normal_tail.rs. Needs mpmath and NumPy.

The Mills ratio M solves M' = aM - 1. With t = c / (c + a) and M ~ t Q(2t - 1), the residual of
that equation is a polynomial whose largest size bounds the relative error. Q is chosen to make
the residual vanish at Chebyshev nodes. A test beside the table certifies the rounded result.
"""

import numpy as np
from mpmath import cos, lu_solve, matrix, mp, mpf, pi

PIVOT = 4
DOUBLE_TERMS = 20
SINGLE_TERMS = 10


def fit(terms: int) -> list[float]:
    """Return the coefficients of Q, lowest degree first."""
    mp.prec = 400
    system = matrix(terms, terms)
    for row in range(terms):
        s = cos(pi * (row + mpf(1) / 2) / terms)
        t = (s + 1) / 2
        for power in range(terms):
            slope = 2 * power * s ** (power - 1) if power else 0
            value = s**power
            system[row, power] = PIVOT * (1 - t) * value + t * t * (value + t * slope) / PIVOT
    return [float(value) for value in lu_solve(system, matrix([1] * terms))]


if __name__ == "__main__":
    print("MILLS:", *fit(DOUBLE_TERMS), sep="\n    ")
    print("SINGLE_MILLS:", *np.array(fit(SINGLE_TERMS), dtype=np.float32), sep="\n    ")
