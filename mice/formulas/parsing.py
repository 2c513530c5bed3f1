"""Reading a formula: its syntax, and the columns that it uses."""

import ast
import inspect
import itertools
import keyword
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from mice.errors import MiceError, suggestion
from mice.formulas.functions import Module, formula_functions

_TOKENS = re.compile(
    r"""(?<![\w.])Q\(\s*(?P<mark>["'])(?P<quoted>.*?)(?P=mark)\s*\)|"[^"]*"|'[^']*'"""
    r"|`(?P<ticked>[^`]*)`"
    r"|(?<![\w.)\]])(?P<name>[^\W\d][\w.]*|\.(?!\d)[\w.]*)(?P<after>\s*(?:\(|=(?!=)))?"
)
_WORDS = {"True", "False", "None", "and", "or", "not", "in", "is", "if", "else", "int", "float"}


@dataclass(frozen=True)
class Expression:
    """One factor. `source` is Python in which `variable(i)` stands for `columns[i]`."""

    text: str
    source: str
    columns: tuple[Hashable, ...]

    @property
    def tree(self) -> ast.expr:
        return ast.parse(self.source, mode="eval").body

    @property
    def is_column(self) -> bool:
        return self.source == variable(0)

    @property
    def function(self) -> str:
        """The name of the outermost call, such as "offset", if there is one."""
        tree = None if self.is_column else self.tree
        return ast.unparse(tree.func) if isinstance(tree, ast.Call) else ""


@dataclass(frozen=True)
class ParsedTerm:
    """A product of factors; the intercept has none."""

    factors: tuple[Expression, ...]
    scale: float = 1.0

    @property
    def name(self) -> str:
        return ":".join(factor.text for factor in self.factors) or "Intercept"

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return _columns_of(self.factors)


@dataclass(frozen=True, eq=False)
class ParsedFormula:
    text: str
    outcome: Expression
    terms: tuple[ParsedTerm, ...]
    context: dict[str, Any]  # the functions and modules that it names

    @property
    def outcome_columns(self) -> tuple[Hashable, ...]:
        return self.outcome.columns

    @property
    def predictor_columns(self) -> tuple[Hashable, ...]:
        return _columns_of(self.terms)

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return _columns_of((self.outcome, *self.terms))


def variable(position: int) -> str:
    return f"_column{position}"


def parse_formula(text: str, labels: Iterable[Hashable]) -> ParsedFormula:
    """Read `text` for a table whose columns are `labels`."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    by_name = {str(label): label for label in labels}
    known = {**_callers_functions(), **formula_functions()}
    context: dict[str, Any] = {}

    def read(token: re.Match[str]) -> str:
        name = token["quoted"] or token["ticked"] or token["name"]
        if not name or (token["name"] and (name in _WORDS or name.startswith("."))):
            return f"`{name}`" if name in by_name and name.startswith(".") else token[0]
        if name in by_name and not token["after"]:
            # Python would read Solar.R inside a call as an attribute.
            is_awkward = keyword.iskeyword(name) or (token["name"] and "." in name)
            return f"`{_stand_in(name)}`" if is_awkward else token[0]
        if name == "as.factor":
            return read(next(_TOKENS.finditer(token[0].removeprefix("as."))))
        head = name.split(".")[0]
        if token["name"] and head in known and not (head in by_name and "." in name):
            value = known[head]
            context[head] = Module(value.__name__) if isinstance(value, ModuleType) else value
        elif not token["after"] and not (token["name"] and head in by_name):
            raise _unknown(name, by_name)
        return token[0]

    quoted = _TOKENS.sub(read, text)
    available = {"__formulaic_variables_available__": [_stand_in(name) for name in by_name]}
    try:
        parsed = Formula(quoted, _context=available)
    except (FormulaicError, SyntaxError) as error:
        plain = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        hint = " For random effects, pass a function that fits a mixed model." * ("|" in text)
        raise MiceError(f"The formula {text!r} cannot be read: {plain}{hint}") from error
    if "**" in quoted or "^" in quoted:
        _refuse_bare_powers(quoted)
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if left is None or right is None or isinstance(left, tuple) or isinstance(right, tuple):
        raise MiceError(f"The formula {text!r} must have the form 'outcome ~ predictors'.")
    outcomes = [factor for term in left for factor in _read_term(term, by_name, text).factors]
    if len(outcomes) != 1 or not outcomes[0].columns:
        raise MiceError(
            f"The formula {text!r} must have one outcome, made from the table's columns. Put "
            "arithmetic in I(), as in 'I(after - before) ~ x'."
        )
    terms = [_read_term(term, by_name, text) for term in right]
    if any(token["name"] == "." for token in _TOKENS.finditer(text)):
        # The parser's "all other columns" misses some of those that the outcome reads.
        own = set(outcomes[0].columns)
        terms = [term for term in terms if not own.intersection(term.columns)]
    if any(term.factors == (outcomes[0],) for term in terms):
        raise MiceError(f"The outcome {outcomes[0].text!r} is also a predictor. Remove that term.")
    return ParsedFormula(text, outcomes[0], tuple(terms), context)


def _refuse_bare_powers(text: str) -> None:
    """In a formula x**2 is x crossed with itself, which would quietly be x."""
    from formulaic.parser.algos import tokenize

    for base, operator in itertools.pairwise(tokenize(text)):
        is_factor = base.kind is not None and base.kind.value in ("name", "python")
        if is_factor and base.token != "." and operator.token in ("**", "^"):
            raise MiceError(
                f"In a formula, {operator.token} crosses terms, so {base.token!r} would stay as it "
                f"is. For a power, write I({base.token}**2)."
            )


def _stand_in(name: str) -> str:
    """formulaic takes log(`yield`) for Python's keyword, but not log(`yield `)."""
    return f"{name} " if keyword.iskeyword(name) else name


def _read_term(term: Any, by_name: Mapping[str, Hashable], typed: str) -> ParsedTerm:
    factors, scale = [], 1.0
    for factor in term.factors:
        if factor.eval_method.value == "literal":
            scale *= float(factor.expr)
        elif factor.eval_method.value == "python":
            text = factor.expr
            for word in by_name.keys() & keyword.kwlist:
                text = text.replace(f"`{_stand_in(word)}`", f"`{word}`")
            expression = _read_expression(text, by_name)
            for ticked in re.findall(r"`[\w.]*\.[\w.]*`", text):
                if ticked not in typed:  # name the term as the user wrote it
                    text = text.replace(ticked, ticked.strip("`"))
            factors.append(replace(expression, text=text))
        elif (name := factor.expr if factor.expr in by_name else factor.expr.rstrip()) in by_name:
            text = "`Intercept`" if name == "Intercept" else name
            factors.append(Expression(text, variable(0), (by_name[name],)))
        else:
            raise _unknown(factor.expr, by_name)
    return ParsedTerm(tuple(factors), scale)


def _read_expression(text: str, by_name: Mapping[str, Hashable]) -> Expression:
    columns: dict[Hashable, str] = {}

    def rename(token: re.Match[str]) -> str:
        name, rest = token["quoted"] or token["ticked"], ""
        if token["name"] and ("." in token["name"] or not token["after"]):
            name = token["name"].split(".")[0]
            rest = token[0].removeprefix(name)
        if name not in by_name:
            return token[0]
        return columns.setdefault(by_name[name], variable(len(columns))) + rest

    return Expression(text, _TOKENS.sub(rename, text), tuple(columns))


def _columns_of(parts: Iterable[Expression | ParsedTerm]) -> tuple[Hashable, ...]:
    return tuple(dict.fromkeys(label for part in parts for label in part.columns))


def _unknown(name: str, by_name: Mapping[str, Hashable]) -> MiceError:
    return MiceError(
        f"The formula names {name!r}, which is not a column. {suggestion(name, by_name)} "
        "Put names with spaces or symbols in backticks."
    )


def _callers_functions() -> dict[str, Any]:
    """The functions and modules in sight of the user's call. Data only comes from the table."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("mice."):
        frame = frame.f_back
    names = {} if frame is None else {**frame.f_globals, **frame.f_locals}
    return {n: v for n, v in names.items() if isinstance(v, ModuleType) or callable(v)}
