"""A piecewise potential as self-contained source code. Only numbers come from the potential.

Each version finds the piece, and sums k!/(k - n)! c_k x^(k - n) by Horner's rule.
"""

import textwrap
from string import Template
from typing import NamedTuple

from holohybrid.arrays import Floats
from holohybrid.potentials.piecewise import Potential

WIDTH = 100

_PYTHON = '''
import math

import numpy as np

_BREAKS = np.array([
$breaks
])
_CENTRES = np.array([
$centres
])
_COEFFICIENTS = np.array([
$coefficients
])


def V(phi, derivative=0):
    """V or one of its derivatives, for a number or an array."""
    phi = np.asarray(phi, dtype=float)
    piece = np.searchsorted(_BREAKS[1:-1], phi, side="right")
    x = np.where((_BREAKS[0] <= phi) & (phi <= _BREAKS[-1]), phi - _CENTRES[piece], np.nan)
    total = 0 * x
    for k in reversed(range(derivative, $terms)):
        total = total * x + math.perm(k, derivative) * _COEFFICIENTS[piece, k]
    return total


def dV(phi):
    return V(phi, 1)


def d2V(phi):
    return V(phi, 2)
'''

_JULIA = """
module HoloPotential

export V, dV, d2V

const BREAKS = [
$breaks
]
const CENTRES = [
$centres
]
const COEFFICIENTS = [
$coefficients
]

"V or one of its derivatives."
function V(phi::Real, derivative::Integer = 0)
    piece = clamp(searchsortedlast(BREAKS, phi), 1, $pieces)
    x = phi - CENTRES[piece]
    BREAKS[1] <= phi <= BREAKS[end] || return oftype(x, NaN)
    total = zero(x)
    for k in ($terms - 1):-1:derivative
        total = total * x + prod((k - derivative + 1):k) * COEFFICIENTS[piece][k + 1]
    end
    return total
end

dV(phi) = V(phi, 1)
d2V(phi) = V(phi, 2)

end

using .HoloPotential
"""

_C = """
#include <math.h>

static const double V_breaks[$pieces + 1] = {
$breaks
};
static const double V_centres[$pieces] = {
$centres
};
static const double V_coefficients[$pieces][$terms] = {
$coefficients
};

/* The n-th derivative of V. */
double V_derivative(double phi, int n)
{
    int piece = 0, end = $pieces;
    double total = 0;
    if (n < 0 || !(V_breaks[0] <= phi && phi <= V_breaks[$pieces]))
        return NAN;
    while (end - piece > 1) {
        int middle = (piece + end) / 2;
        if (V_breaks[middle] <= phi)
            piece = middle;
        else
            end = middle;
    }
    for (int k = $terms - 1; k >= n; k--) {
        double term = V_coefficients[piece][k];
        for (int j = 0; j < n; j++)
            term *= k - j;
        total = total * (phi - V_centres[piece]) + term;
    }
    return total;
}

double V(double phi) { return V_derivative(phi, 0); }
double dV(double phi) { return V_derivative(phi, 1); }
double d2V(double phi) { return V_derivative(phi, 2); }
"""

_MATHEMATICA = """
ClearAll[V, dV, d2V];

Module[{breaks, centres, coefficients, value},

breaks = {
$breaks
};
centres = {
$centres
};
coefficients = {
$coefficients
};

value[phi_, n_] := If[TrueQ[First[breaks] <= phi <= Last[breaks]],
    Module[{piece = Count[Most[breaks], start_ /; start <= phi], total = 0},
        Do[
            total = total*(phi - centres[[piece]]) + k!/(k - n)!*coefficients[[piece, k + 1]],
            {k, $terms - 1, n, -1}
        ];
        total
    ],
    Indeterminate
];

V[phi_?NumericQ] := value[phi, 0];
Derivative[n_Integer?Positive][V][phi_?NumericQ] := value[phi, n];
dV[phi_] := Derivative[1][V][phi];
d2V[phi_] := Derivative[2][V][phi];

];
"""


class Language(NamedTuple):
    suffix: str
    comment: str
    row: str
    exponent: str
    template: str


LANGUAGES = {
    "python": Language(".py", "# {}", "[{}]", "e", _PYTHON),
    "julia": Language(".jl", "# {}", "({})", "e", _JULIA),
    "c": Language(".c", "// {}", "{{{}}}", "e", _C),
    "mathematica": Language(".wl", "(* {} *)", "{{{}}}", "`*^", _MATHEMATICA),
}


def source_code(language: Language, potential: Potential, heading: list[str]) -> str:
    """`heading` becomes a comment as it stands, so it must hold no text of a user's."""

    def listed(values: Floats) -> str:
        parts = (f"{value:.16e}".split("e") for value in values)
        return ", ".join(f"{digits}{language.exponent}{int(power)}" for digits, power in parts)

    def wrapped(text: str) -> str:
        return textwrap.indent(textwrap.fill(text, WIDTH - 5, break_on_hyphens=False), "    ")

    pieces, terms = potential.coefficients.shape
    rows = (language.row.format(listed(row)) for row in potential.coefficients)
    comment = "".join(language.comment.format(line).rstrip() + "\n" for line in heading)
    return comment + Template(language.template).substitute(
        pieces=pieces,
        terms=terms,
        breaks=wrapped(listed(potential.breaks)),
        centres=wrapped(listed(potential.centres)),
        coefficients=",\n".join(map(wrapped, rows)),
    )
