"""One factor of a formula, frozen on one table and then evaluated on plain arrays."""

import ast
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mice.arrays import Floats, Ints
from mice.errors import MiceError
from mice.formulas.functions import AsLevels, formula_functions
from mice.formulas.parsing import Expression, variable
from mice.lazy import pd

# Numbers in their own units, or level codes.
type Values = Mapping[Hashable, NDArray[Any]]
# For each labelled column, the labels of codes 0, 1, ...
type Levels = Mapping[Hashable, Sequence[Any]]

MOST_LEVELS = 2000


class Factor:
    """A factor's numbers or, if it has `levels`, its level codes.

    Attributes
    ----------
    row_wise
        Whether a row's value follows from that row alone. It does not for ranks and lags.
    """

    def __init__(
        self, expression: Expression, context: dict[str, Any], values: Values, levels: Levels
    ) -> None:
        self.text, self.columns = expression.text, expression.columns
        self._labels = {c: _as_array(levels[c]) for c in self.columns if c in levels}
        self._per_level: NDArray[Any] | None = None
        self.levels: list[Any] | None = None
        self.contrasts: Any = None
        self.fields: list[Any] | None = None
        self.spans_intercept, self.is_flag, self.row_wise = False, False, True
        try:
            with np.errstate(all="ignore"):
                self._freeze(expression, context, values)
        except MiceError:
            raise
        except Exception as error:
            hint = " Write powers with **, as in I(x**2)." * ("^" in self.text)
            cause = f"{type(error).__name__}: {error}.{hint}"
            raise MiceError(f"The term {self.text!r} cannot be evaluated: {cause}") from error

    def __call__(self, values: Values) -> NDArray[Any]:
        """Numbers of shape (n, k), or codes of shape (n,) in which -1 is an unknown level."""
        if self._per_level is not None:
            return np.asarray(self._per_level.take(values[self.columns[0]].astype(np.intp), axis=0))
        if self._is_column:
            return np.asarray(values[self.columns[0]], dtype=np.float64)[:, None]
        with np.errstate(all="ignore"):
            return self._encode(self._run(values, self._needs_pandas))

    def _freeze(self, expression: Expression, context: dict[str, Any], values: Values) -> None:
        self._is_column = expression.is_column
        if self._is_column:
            for labels in self._labels.values():
                self.is_flag = labels.dtype == bool
                self.spans_intercept = not self.is_flag
                self.levels = None if self.is_flag else list(labels)
                self._per_level = 1.0 * labels[:, None] if self.is_flag else np.arange(len(labels))
            return
        self._dtypes = {column: _as_dtype(labels) for column, labels in self._labels.items()}
        if not self.columns:
            raise MiceError(f"The term {self.text!r} must be made from the table's columns.")
        n = len(values[self.columns[0]])
        tree = expression.tree
        pandas = bool(self._labels) or not _takes_arrays(tree, context, False)
        freezer = _Freezer(dict(context), self._variables(values, pandas), tree)
        tree = freezer.visit(tree)
        self._source, self._names = ast.unparse(tree), freezer.names
        self._needs_pandas = pandas and not _takes_arrays(tree, self._names, bool(self._labels))
        result = self._run(values, pandas)
        self._describe(result, all(values[c].dtype.kind in "iu" for c in self.columns))
        expected = self._encode(result)
        if len(expected) != n:
            raise MiceError(f"The term {self.text!r} must give one value per row.")
        if len(self.columns) == len(self._labels) == 1:
            (column,) = self.columns
            each = np.arange(len(self._labels[column]))
            self._per_level = self._encode(self._run({column: each}, pandas=True))
            if not _agree(self(values), expected):
                self._per_level, self.row_wise = None, False
        else:
            rows = np.random.default_rng(0).permutation(n)[: min(n // 2 + 1, 1000)]
            some = {column: values[column][rows] for column in self.columns}
            self.row_wise = _agree(self(some), expected[rows])

    def _variables(self, values: Values, pandas: bool) -> dict[str, Any]:
        variables = {}
        for position, column in enumerate(self.columns):
            array: Any = values[column]
            if column not in self._labels:
                array = np.asarray(array, dtype=np.float64)
            elif pandas and self._labels[column].dtype != bool:
                array = pd.Categorical.from_codes(array.astype(int), dtype=self._dtypes[column])
            else:
                array = self._labels[column].take(array.astype(np.intp))
            variables[variable(position)] = pd.Series(array) if pandas else array
        return variables

    def _run(self, values: Values, pandas: bool) -> Any:
        return eval(_compile(self._source), {**self._names, **self._variables(values, pandas)})

    def _describe(self, result: Any, whole: bool) -> None:
        """Settle the factor's levels, or the names of its columns."""
        marked = result if isinstance(result, AsLevels) else AsLevels(result)
        metadata = getattr(result, "__formulaic_metadata__", None)
        if isinstance(result, dict | pd.DataFrame):
            self.fields = list(result)
        elif np.ndim(marked.values) == 2:
            self.fields = list(getattr(metadata, "column_names", None) or range(result.shape[1]))
        elif np.ndim(marked.values) != 1:
            raise MiceError(f"The term {self.text!r} must give one value per row.")
        elif marked is result or result.dtype.kind in "OUST":
            self.contrasts = marked.contrasts
            self.levels = _find_levels(marked, whole)
            self._index = pd.Index(self.levels, tupleize_cols=False)
        else:
            self.is_flag = result.dtype.kind == "b"
        self.spans_intercept = self.levels is not None or bool(
            metadata and metadata.spans_intercept
        )

    def _encode(self, result: Any) -> NDArray[Any]:
        if self.levels is not None:
            return self._codes(result.values if isinstance(result, AsLevels) else result)
        if isinstance(result, dict):
            result = np.array(list(result.values())).T
        numbers = np.asarray(result, dtype=np.float64)
        numbers = numbers[:, None] if numbers.ndim == 1 else numbers
        return np.where(np.isinf(numbers), np.nan, numbers)

    def _codes(self, labels: Any) -> Ints:
        codes: Ints
        if isinstance(labels.dtype, pd.CategoricalDtype):
            labels = pd.Categorical(labels)
            codes = np.append(self._index.get_indexer(labels.categories), -1)[labels.codes]
        else:
            codes = self._index.get_indexer(np.asarray(labels))
        return codes


class _Freezer(ast.NodeTransformer):
    """Fixes what an expression learns from the table: knots, centres, and scalars as x.mean()."""

    def __init__(self, names: dict[str, Any], variables: dict[str, Any], root: ast.expr) -> None:
        self._root = root
        self.names, self._variables = {**names, "_number": _as_number}, variables

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        function = self._value(node.func)
        if getattr(function, "__is_stateful_transform__", False):
            node.func = self._named(partial(function, _state={}))
        if node is self._root:  # the factor's first run settles its state
            return node
        value = self._value(node)
        is_summary = isinstance(value, float | int | np.number)
        return self._named(value) if is_summary else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Add | ast.Sub):  # NumPy's True + True is True
            node.left, node.right = (
                ast.Call(ast.Name("_number", ast.Load()), [side], [])
                for side in (node.left, node.right)
            )
        return node

    def _value(self, node: ast.expr) -> Any:
        return eval(_compile(ast.unparse(node)), {**self.names, **self._variables})

    def _named(self, value: Any) -> ast.Name:
        name = f"_frozen{len(self.names)}"
        self.names[name] = value
        return ast.Name(name, ast.Load())


@lru_cache(maxsize=1024)
def _compile(source: str) -> Any:
    return compile(source, "<formula>", "eval")


def _takes_arrays(tree: ast.expr, names: dict[str, Any], has_labels: bool) -> bool:
    """Methods, users' functions and the order of labels need pandas Series."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("np", "contr"):
            return False
        if isinstance(node, ast.Name) and node.id in names and not node.id.startswith("_"):
            if node.id not in formula_functions():
                return False
        elif has_labels and isinstance(node, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            return False
    return True


def _find_levels(marked: AsLevels, whole: bool) -> list[Any]:
    if marked.levels is not None:
        return list(marked.levels)
    levels = pd.Categorical(marked.values).categories
    if whole and levels.dtype.kind == "f" and (levels % 1 == 0).all():
        levels = levels.astype(np.int64)
    return list(levels.tolist())


def _as_array(labels: Sequence[Any]) -> NDArray[Any]:
    is_flag = all(isinstance(label, bool | np.bool_) for label in labels)
    return np.fromiter(labels, dtype=bool if is_flag else object, count=len(labels))


def _as_dtype(labels: NDArray[Any]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(labels, dtype=object, tupleize_cols=False), ordered=True)


def _as_number(value: Any) -> Any:
    return value * 1.0 if getattr(value, "dtype", None) == np.dtype(bool) else value


def _agree(first: Floats, second: Floats) -> bool:
    if first.shape != second.shape:
        return False
    return bool((first == second).all()) or np.allclose(first, second, 1e-9, 1e-12, equal_nan=True)
