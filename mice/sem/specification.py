"""The full list of a model's parameters: those written, and those that lavaan's `sem` adds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations, product

from mice.sem.expressions import Expression
from mice.sem.syntax import Relation, Syntax
from mice.sem.variables import Variables


@dataclass(frozen=True)
class Parameter:
    """A path (``~``, ``=~``), a covariance (``~~``) or, with no `right`, an intercept."""

    left: str
    operator: str
    right: str = ""
    fixed: float | None = None
    label: str = ""
    start: float | None = None
    shown: bool = True

    @property
    def name(self) -> str:
        return f"{self.left} {self.operator} {self.right or 1}"

    @property
    def is_path(self) -> bool:
        return self.operator != "~~" and bool(self.right)

    @property
    def cell(self) -> tuple[str, str]:
        """For a path, its head and its tail."""
        return (self.right, self.left) if self.operator == "=~" else (self.left, self.right)

    @property
    def key(self) -> tuple[str, ...]:
        return ("~~", *sorted(self.cell)) if self.operator == "~~" else ("~", *self.cell)


@dataclass(frozen=True)
class Specification:
    """`observed` ends with `auxiliary`; `exogenous` are the predictors left to covary freely."""

    parameters: list[Parameter]
    observed: list[str]
    latent: list[str]
    exogenous: list[str]
    auxiliary: list[str]
    definitions: dict[str, Expression] = field(default_factory=dict)
    constraints: list[Expression] = field(default_factory=list)

    def with_auxiliary(self, terms: list[str]) -> Specification:
        """Add saturated correlates (Graham, 2003), which leave the paths' meaning as it is."""
        terms = _distinct(term for term in terms if term not in self.observed)
        pairs = [*product(terms, self.observed), *combinations(terms, 2)]
        pairs += [(term, term) for term in terms]
        added = [Parameter(one, "~~", other, shown=False) for one, other in pairs]
        added += [Parameter(term, "~", shown=False) for term in terms]
        return replace(
            self,
            parameters=self.parameters + added,
            observed=self.observed + terms,
            auxiliary=self.auxiliary + terms,
        )

    def uncorrelated_predictors(self) -> list[str]:
        """The covariances of unexplained predictors that the defaults leave out."""
        paths = [each.cell for each in self.parameters if each.is_path]
        heads, keys = {head for head, _ in paths}, {each.key for each in self.parameters}
        roots = _distinct(tail for _, tail in paths if tail not in heads)
        pairs = [Parameter(one, "~~", other) for one, other in combinations(roots, 2)]
        return [each.name for each in pairs if each.key not in keys]

    def baseline(self) -> Specification:
        """The model in which nothing covaries but the exogenous predictors."""
        names = [name for name in self.observed if name not in self.auxiliary]
        pairs = [(name, name) for name in names] + list(combinations(self.exogenous, 2))
        parameters = [Parameter(one, "~~", other) for one, other in pairs]
        parameters += [Parameter(name, "~") for name in names]
        plain = Specification(parameters, names, [], self.exogenous, [])
        return plain.with_auxiliary(self.auxiliary)


def specify(syntax: Syntax, variables: Variables) -> Specification:
    written = _merged(variables.expand(syntax.relations))
    loadings = [each for each in written if each.operator == "=~"]
    regressions = [each for each in written if each.operator == "~" and each.right]
    latent = _distinct(each.left for each in loadings)
    indicators = _distinct(each.right for each in loadings)
    outcomes = _distinct(each.left for each in regressions)
    predictors = _distinct(each.right for each in regressions)
    # As in lavaan, a predictor whose variance, covariance or mean is written is left to the user.
    described = _distinct(name for each in written if not each.is_path for name in each.cell)
    names = _distinct([*indicators, *outcomes, *predictors, *described])
    observed = [name for name in names if name and name not in latent]
    explained = {*indicators, *outcomes}
    exogenous = [name for name in predictors if name not in {*explained, *latent, *described}]
    final = [name for name in outcomes if name not in predictors and name not in indicators]
    final.sort(key=lambda name: name not in latent)

    sole = _sole_indicators(loadings, latent)
    defaults = [
        Parameter(name, "~~", name, fixed=0.0 if name in sole else None)
        for name in observed + latent
        if name not in exogenous
    ]
    pairs = list(combinations([name for name in latent if name not in explained], 2))
    pairs += combinations(final, 2)
    pairs += [(one, other) for at, one in enumerate(exogenous) for other in exogenous[at:]]
    # The indicators of one column exclude each other, so they always covary.
    levels = [name for name in observed if variables.is_indicator(name)]
    pairs += [pair for pair in combinations(levels, 2) if len(set(map(variables.source, pair))) < 2]
    defaults += [Parameter(one, "~~", other) for one, other in pairs]
    defaults += [Parameter(name, "~") for name in observed]
    defaults += [Parameter(name, "~", fixed=0.0, shown=False) for name in latent]
    parameters = {each.key: each for each in written}
    for default in defaults:
        parameters.setdefault(default.key, default)
    return Specification(
        list(parameters.values()),
        observed,
        latent,
        exogenous,
        [],
        syntax.definitions,
        syntax.constraints,
    )


def _merged(relations: list[Relation]) -> list[Parameter]:
    """One parameter for each relation, with each factor's first loading fixed at one.

    A term may be repeated to give it a second modifier, as in ``NA*x + a*x``.
    """
    merged: dict[tuple[str, ...], Parameter] = {}
    freed = set()
    for relation in relations:
        token = relation.right or relation.left
        new = Parameter(
            relation.left.text,
            relation.operator,
            relation.right.text if relation.right else "",
            relation.fixed,
            relation.label,
            relation.start,
        )
        if new.is_path and new.left == new.right:
            raise token.error(f"{new.left!r} cannot explain itself.")
        old = merged.setdefault(new.key, new)
        values, labels = {old.fixed, new.fixed} - {None}, {old.label, new.label} - {""}
        if len(values) > 1 or len(labels) > 1 or old.operator != new.operator:
            raise token.error(f"{old.name!r} is already in the model, with other settings.")
        merged[new.key] = replace(
            old,
            fixed=next(iter(values), None),
            label=next(iter(labels), ""),
            start=old.start if new.start is None else new.start,
        )
        if relation.freed:
            freed.add(new.key)
    first = {each.left: each for each in reversed(merged.values()) if each.operator == "=~"}
    for marker in first.values():
        if marker.fixed is None and marker.key not in freed:
            merged[marker.key] = replace(marker, fixed=1.0)
    return list(merged.values())


def _sole_indicators(loadings: list[Parameter], latent: list[str]) -> set[str]:
    """Observed variables that are all there is to a factor, and so have no residual."""
    groups = [[each.right for each in loadings if each.left == factor] for factor in latent]
    everywhere = [each.right for each in loadings]
    alone = {group[0] for group in groups if len(group) == 1}
    return {name for name in alone if name not in latent and everywhere.count(name) == 1}


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
