"""Rendering of results for terminals and notebooks, apart from the tables themselves."""

import html
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import SupportsIndex

from mice.lazy import pd


@dataclass(frozen=True, repr=False)
class Summary:
    """Lines of text and tables, in reading order."""

    parts: "tuple[str | pd.DataFrame, ...]"

    def __repr__(self) -> str:
        return "\n".join(
            part if isinstance(part, str) else f"\n{_formatted(part).to_string()}\n"
            for part in self.parts
        ).strip("\n")

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else _formatted(part).to_html()
            for part in self.parts
        )


class Printable(ABC):
    """A result that prints as its summary."""

    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def format_number(value: float) -> str:
    """Four significant digits, without an exponent for ordinary magnitudes."""
    if math.isnan(value):
        return ""
    if 1e4 <= abs(value) < 1e9:
        return f"{value:.0f}"
    if 0 < abs(value) < 1e-3:
        return f"{value:.1e}"
    return f"{value:.4g}"


def plural(count: SupportsIndex, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).map(
        lambda cell: format_number(cell) if isinstance(cell, float) else cell
    )
