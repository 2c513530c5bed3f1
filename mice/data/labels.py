"""Telling real labels from identifiers, free text, and numbers or labels that were mistyped."""

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from mice.arrays import Ints
from mice.data.layout import MOST_INDICATORS
from mice.errors import MiceError, listing
from mice.lazy import pd

_GAP_WORDS = {"", ".", "?", "-", "na", "n/a", "nan", "null", "#n/a"}
# Up to this many distinct numbers may well be codes, as in "1", "2", "3+".
_MOST_CODES = 10
_CODE = re.compile(r"[A-Za-z]+\d+")
_DECLARE = "If they really are labels, declare that with .astype('category')"


def looks_like_identifier(counts: Ints) -> bool:
    """Whether labels seen this often each repeat too rarely to be levels."""
    distinct, observed = len(counts), int(counts.sum())
    return (distinct == observed >= 5) or (distinct > 20 and distinct > 0.6 * observed)


def check_labels(name: Hashable, labels: list[Any], counts: Ints) -> str:
    """Refuse labels that would be modelled wrongly; return a remark on those that are only odd."""
    if not any(isinstance(label, str) for label in labels):
        return ""
    text = [str(label).strip().casefold() for label in labels]
    remark = _check_numbers(name, labels, text, counts)
    if looks_like_identifier(counts):
        return ""
    spellings = defaultdict(list)
    for label, plain in zip(labels, text, strict=True):
        spellings[plain].append(label)
    if clashes := [label for group in spellings.values() if len(group) > 1 for label in group]:
        if len(labels) > MOST_INDICATORS:  # names and the like, which predict nothing
            return f"some labels differ only in case or spaces: {listing(clashes, 4)}"
        raise MiceError(
            f"Column {name!r} has labels that differ only in case or spaces: {listing(clashes)}. "
            f"Unify them, for example with .str.strip().str.lower(). {_DECLARE}."
        )
    if gap_words := [group[0] for plain, group in spellings.items() if plain in _GAP_WORDS]:
        return f"{listing(gap_words)} counts as a level; if it means missing, replace it with NaN"
    return remark


def _check_numbers(name: Hashable, labels: list[Any], text: list[str], counts: Ints) -> str:
    numbers = pd.to_numeric(np.array(text, dtype=object), errors="coerce").astype(np.float64)
    is_number = np.isfinite(numbers)
    strays = [label for label, parsed in zip(labels, is_number, strict=True) if not parsed]
    distinct_numbers = int(is_number.sum())
    if distinct_numbers <= len(strays):
        return ""
    fractional = bool((numbers[is_number] % 1 != 0).any())
    # Whole numbers among many other spellings, or beside "c118", are codes such as tickets.
    remarks = [label for label in strays if not _CODE.fullmatch(str(label))]
    measured = fractional or (distinct_numbers > _MOST_CODES and remarks and len(strays) <= 20)
    if measured and (strays or distinct_numbers > _MOST_CODES):
        cause = f"also text: {listing(strays)}" if strays else f"as text: {listing(labels, 3)}"
        raise MiceError(
            f"Column {name!r} holds numbers, but {cause}. Correct the text, or convert the column "
            "with pandas.to_numeric(..., errors='coerce'), which turns text into gaps. "
            f"{_DECLARE}, or leave the column out with skip=."
        )
    if strays or distinct_numbers > _MOST_CODES:
        return (
            f"its numbers are text, so they count as {len(counts)} unordered labels "
            f"({listing(strays or labels, 4)}); convert it with pandas.to_numeric, or declare it "
            "with .astype('category')"
        )
    return ""
