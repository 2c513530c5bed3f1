"""Finding the coefficients that a term's name stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mice.errors import MiceError, suggestion

# From each term, such as "region", to its coefficients, such as "region[T.east]".
type Groups = Mapping[str, tuple[str, ...]]

_CALL_OR_LEVEL = re.compile(r"(\((?:[^()]|\([^()]*\))*\))|\[.*?\](?=:|$)")


def group_by_name(names: Sequence[str]) -> Groups:
    groups: dict[str, tuple[str, ...]] = {}
    for name in names:
        term = _CALL_OR_LEVEL.sub(lambda match: match[1] or "", name) or name
        groups[term] = (*groups.get(term, ()), name)
    return groups


def find_coefficients(wanted: Any, names: Sequence[str], groups: Groups) -> list[int]:
    """Positions in `names` of one or several terms, coefficients, or columns inside a call."""
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    found = {
        c for each in (wanted if several else [wanted]) for c in _find(str(each), names, groups)
    }
    if not found:
        raise MiceError("Name at least one term.")
    return [position for position, name in enumerate(names) if name in found]


def _find(wanted: str, names: Sequence[str], groups: Groups) -> Sequence[str]:
    if wanted in groups or wanted in names:
        return groups.get(wanted, (wanted,))
    factors = sorted(part.strip(" `") for part in wanted.split(":"))
    matches = [term for term in groups if _matches(factors, term)]
    if not matches:
        known = [*groups, *(name for name in names if name not in groups)]
        raise MiceError(f"The model has no term {wanted!r}. {suggestion(wanted, known)}")
    return [name for term in matches for name in groups[term]]


def _matches(factors: list[str], term: str) -> bool:
    """In any order, and with "g" standing for "C(g)" or "bs(g, df=4)"."""
    own = [part.replace(" ", "") for part in term.split(":")]
    for factor in factors:
        name = re.escape(factor.replace(" ", ""))
        pattern = rf"{name}|[\w.]+\([`'\"]?{name}[`'\"]?[,)].*"
        match = next((part for part in own if re.fullmatch(pattern, part)), None)
        if match is None:
            return False
        own.remove(match)
    return not own
