"""Formulas for V(phi). The text is parsed into a tree of known operations, and never executed."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from holohybrid.arrays import Extended
from holohybrid.errors import InputError
from holohybrid.potentials.approximation import approximate
from holohybrid.potentials.piecewise import Potential

LONGEST = 2000

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "expm1", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **dict.fromkeys(("atan", "arctan"), np.arctan),
    **dict.fromkeys(("asinh", "arcsinh"), np.arcsinh),
    "ln": np.log,
    "sech": lambda x: 1 / np.cosh(x),
}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_CONSTANTS = {"pi": np.arccos(np.longdouble(-1)), "e": np.exp(np.longdouble(1))}
_AS_TYPED = str.maketrans(
    {"^": "**", "²": "**2", "³": "**3", "⁴": "**4", "φ": "phi", "ϕ": "phi", "π": "pi"}
    | {"\N{MINUS SIGN}": "-", "·": "*", "\N{MULTIPLICATION SIGN}": "*"}
)
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")  # not the exponent of 1e-3 or 1.e-3


def formula(text: str) -> Potential:
    """The potential for an expression in phi, such as "-3*cosh(1.1*phi) + 0.315*phi**2"."""
    with _parsed(text) as (tree, source):
        potential = approximate(lambda phi: np.zeros_like(phi) + _evaluate(tree, phi))
        return replace(potential, exact=("formula", *_postfix(tree, source)))


def substitute(text: str, parameters: Mapping[str, float]) -> str:
    """The formula with a number for each named parameter, checked as `formula` would check it."""
    values = {name.translate(_AS_TYPED): float(value) for name, value in parameters.items()}
    source, known = text.translate(_AS_TYPED), {"phi", *_CONSTANTS, *_FUNCTIONS}
    words = _WORD.findall(source)
    for name, value in values.items():
        if name in known:
            raise InputError(f"{name} has a meaning in formulas; give the parameter another name")
        if name not in words:
            raise InputError(f"the formula has no parameter {name}")
        if not np.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {value}")
    source = _WORD.sub(lambda w: f"({values[w[0]]!r})" if w[0] in values else w[0], source)
    for word in _WORD.finditer(source):
        if word[0] not in known and not source[word.end() :].lstrip().startswith("("):
            raise InputError(f"the formula's {word[0]} has no value; add {word[0]}=VALUES")
    with _parsed(source) as (tree, source), np.errstate(all="ignore"):
        _evaluate(tree, np.zeros(1, dtype=np.longdouble))
    return source


@contextmanager
def _parsed(text: str) -> Iterator[tuple[ast.expr, str]]:
    """The tree and the text that it came from. A walk of the tree that overflows is refused too."""
    if len(text) > LONGEST:
        raise InputError(f"the formula is longer than the limit of {LONGEST} characters")
    if "#" in text:  # Python's parser would drop the rest as a comment
        raise InputError("the formula has a '#', which is not arithmetic")
    source = " ".join(text.translate(_AS_TYPED).split())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
        yield tree, source
    except SyntaxError as error:
        raise InputError(
            f"cannot read the formula {text!r}: {error.msg}; write products with *, as in 2*phi**2"
        ) from None
    except (RecursionError, MemoryError, OverflowError):
        raise InputError("the formula is nested too deeply, or has too large a number") from None


def _evaluate(node: ast.expr, phi: Extended) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return np.longdouble(repr(float(number)))
        case ast.Name(id="phi"):
            return phi
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand, phi))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left, phi), _evaluate(right, phi))
        case ast.Call(ast.Name(id=name), [argument], []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](_evaluate(argument, phi))
    raise InputError(
        f"cannot use {ast.unparse(node)!r} in a formula, which takes numbers, phi, pi, e, "
        f"+ - * / ** and the functions {', '.join(_FUNCTIONS)}"
    )


def _postfix(node: ast.expr, source: str) -> Iterator[str]:
    """A tree that `_evaluate` has accepted, as words. Numbers keep every digit that was typed."""
    match node:
        case ast.Constant(value=int() as number):
            yield str(number)
        case ast.Constant():
            yield str(ast.get_source_segment(source, node)).replace("_", "")
        case ast.Name(id=name):
            yield name
        case ast.UnaryOp(op, operand):
            yield from (*_postfix(operand, source), _OPERATORS[type(op)].__name__)
        case ast.BinOp(left, op, right):
            yield from (*_postfix(left, source), *_postfix(right, source))
            yield _OPERATORS[type(op)].__name__
        case ast.Call(ast.Name(id=name), [argument]):
            yield from (*_postfix(argument, source), name)
