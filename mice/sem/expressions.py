"""Arithmetic on parameter labels, for defined effects and constraints. Nothing is `eval`ed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from mice.arrays import Floats
from mice.errors import suggestion
from mice.sem.tokens import Token, Tokens

# A value with its gradient.
type Dual = tuple[Any, Floats | float]

_FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "abs": (np.abs, np.sign),
    "exp": (np.exp, np.exp),
    "log": (np.log, np.reciprocal),
    "plogis": (special.expit, lambda x: special.expit(x) * special.expit(-x)),
    "pnorm": (special.ndtr, lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi)),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
}


@dataclass(frozen=True)
class Expression:
    token: Token
    operands: tuple[Expression, ...] = ()

    def labels(self) -> Iterator[Token]:
        if self.token.kind == "name" and not self.operands:
            yield self.token
        for operand in self.operands:
            yield from operand.labels()

    def evaluate(self, known: Mapping[str, Dual]) -> Dual:
        text = self.token.text
        if not self.operands:
            return known[text] if self.token.kind == "name" else (np.float64(text), 0.0)
        x, dx = self.operands[0].evaluate(known)
        if self.token.kind == "name":
            function, slope = _FUNCTIONS[text]
            return function(x), slope(x) * dx
        if len(self.operands) == 1:
            return (-x, -dx) if text == "-" else (x, dx)
        y, dy = self.operands[1].evaluate(known)
        if text in "+-":
            return (x + y, dx + dy) if text == "+" else (x - y, dx - dy)
        if text == "*":
            return x * y, y * dx + x * dy
        if text == "/":
            return x / y, (dx - x / y * dy) / y
        through_power = x**y * np.log(x) * dy if np.any(dy) else 0.0
        return x**y, y * x ** (y - 1) * dx + through_power


def parse_expression(tokens: Tokens) -> Expression:
    left = _product(tokens)
    while sign := tokens.accept("+", "-"):
        left = Expression(sign, (left, _product(tokens)))
    return left


def _product(tokens: Tokens) -> Expression:
    left = _power(tokens)
    while sign := tokens.accept("*", "/"):
        left = Expression(sign, (left, _power(tokens)))
    return left


def _power(tokens: Tokens) -> Expression:
    if sign := tokens.accept("+", "-"):
        return Expression(sign, (_power(tokens),))
    base = parse_atom(tokens)
    if sign := tokens.accept("^", "**"):
        return Expression(sign, (base, _power(tokens)))
    return base


def parse_atom(tokens: Tokens) -> Expression:
    if tokens.accept("("):
        inner = parse_expression(tokens)
        tokens.expect(")")
        return inner
    token = tokens.take()
    if token.kind not in ("name", "number"):
        raise token.unexpected("a label, a number or '('")
    if token.kind == "number" or tokens.peek().text != "(":
        return Expression(token)
    if token.text not in _FUNCTIONS:
        raise token.error(f"unknown function {token.text!r}. {suggestion(token.text, _FUNCTIONS)}")
    return Expression(token, (parse_atom(tokens),))
