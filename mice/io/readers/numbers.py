"""Numbers in text. Babel says which locales' rules make sense of a whole column."""

import re
import string
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mice.errors import MiceError, listing, warn

# By decimal mark: the mark between thousands, and the locales that write numbers so.
_CONVENTIONS = {".": (",", ("en", "en_IN")), ",": (".", ("de",))}
_UNIT = re.compile("[$€£¥₹%]")
_SPACE = re.compile(r"(?<=\d)[ '\u2019](?=\d)")
_IN_A_NUMBER = b"0123456789\n.,+-eEinfINFtyTY"
_ONES = str.maketrans(string.digits, "1" * 10)
_QUANTITY = re.compile(r"[(<>$€£+\-\u2212]{0,2} ?\d+(?:[.,\s]\d{3})*(?:[.,]\d+)? ?[)%€$£\-]?")
_MOST_CODES = 10


def number_readings(name: str, cells: NDArray[Any], decimal: str | None) -> dict[Any, pd.Series]:
    """The numbers, by decimal mark. The key is None where the mark makes no difference."""
    text = "\n" + "\n".join(cells) + "\n"
    if text.count("\n") != len(cells) + 1 or re.search(r"\n0\d+\n", text):
        return {}
    units: set[str] = set()
    if is_dressed := not _is_bare(text):
        # Full-width digits, no-break spaces and the like; but 10² must not become 102.
        if re.search("[²³¹\u2070-\u209f\u2460-\u24ff]", text):
            return {}
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
        if len(units := set(_UNIT.findall(text))) == 1 and all(map(_UNIT.search, cells)):
            text = re.sub(rf"(?m)^(-?){_UNIT.pattern} ?| ?{_UNIT.pattern}$", r"\1", text)
        if not _is_bare(_SPACE.sub("", text)):
            return {}
    readings = {}
    has_marks = "." in text or "," in text
    for mark in [decimal or "."] if decimal or not has_marks else _CONVENTIONS:
        numbers = _parse(_SPACE.sub(_CONVENTIONS[mark][0], text) if is_dressed else text, mark)
        if numbers is not None and len(numbers) == len(cells):
            readings[mark if has_marks else None] = pd.Series(numbers)
    if readings and "%" in units:
        warn(f"Column {name!r} holds percentages. They were read as shown: 12% is 12, not 0.12.")
    return readings


def _is_bare(text: str) -> bool:
    return text.isascii() and not text.encode().translate(None, _IN_A_NUMBER)


def _parse(text: str, decimal: str) -> NDArray[Any] | None:
    thousands, locales = _CONVENTIONS[decimal]
    if thousands in text and (
        _is_decimal(text, thousands) or not any(_is_grouped(text, locale) for locale in locales)
    ):
        return None
    text = text.replace(thousands, "").replace(decimal, ".")
    kind = float if any(character in text for character in ".eEnN") else int
    try:
        return np.fromiter(map(kind, text.split()), np.float64 if kind is float else np.int64)
    except ValueError, OverflowError:  # whole numbers too long to hold are identifiers
        return None


def _is_decimal(text: str, mark: str) -> bool:
    """Whether the mark stands where no locale puts one between thousands, as in 0.125 and 1.5."""
    shapes = (rf"[{mark}](?:\d\d?|\d{{4,}})\n", rf"\n[+-]?0\d*[{mark}]")
    return any(re.search(shape, text) for shape in shapes)


def _is_grouped(text: str, locale: str) -> bool:
    """Whether the marks between thousands stand where this locale puts them."""
    from babel.numbers import NumberFormatError, parse_decimal

    try:
        # Only the pattern of digits matters, and a column has few. Its start mostly decides.
        for part in (text[: text.rfind("\n", 0, 500) + 1], text):
            for pattern in set(part.translate(_ONES).split()):
                parse_decimal(pattern.removeprefix("+"), locale, strict=True)
    except NumberFormatError:
        return False
    return True


def refuse_stray_numbers(name: str, cells: NDArray[Any]) -> None:
    """Refuse quantities that the imputer would not know for numbers, and would take as labels."""
    sample = pd.Series(cells[:1000], dtype=object)
    is_quantity = sample.map(_QUANTITY.fullmatch).notna()
    plain = pd.to_numeric(sample, errors="coerce").notna()
    if is_quantity.sum() <= max(_MOST_CODES, 0.8 * len(sample)) or plain.mean() > 0.5:
        return
    odd = [cell for cell in cells if not re.fullmatch(r"[+-]?\d[\d.,\s]*", cell)]
    cause = (
        f"numbers, but also {listing(odd, 4)}"
        if odd
        else f"numbers that no one decimal mark fits: {listing(sample[~plain], 3)}"
    )
    raise MiceError(
        f"column {name!r} holds {cause}. Correct them, declare codes for gaps with na= (--na), or "
        f"keep the column as text with text=[{name!r}] (--text)."
    )
