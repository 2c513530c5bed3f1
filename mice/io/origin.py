"""What `mice.read` knows of a file beyond its cells. It travels in the table's `attrs`."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd

ATTRIBUTE = "mice"


@dataclass(frozen=True)
class Origin:
    """The file's fingerprint; by column, its description, and the code of each value label."""

    source: str = ""
    descriptions: dict[str, str] = field(default_factory=dict)
    codes: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Origin:
        return cls(**json.loads(frame.attrs.get(ATTRIBUTE, "{}")))

    def attach(self, frame: pd.DataFrame) -> None:
        # One string, because pandas deep-copies attrs in nearly every operation.
        frame.attrs[ATTRIBUTE] = json.dumps(asdict(self))


def fingerprint(path: Path) -> str:
    """Recognises a path again, without carrying its folders' names into files that are shared."""
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()[:24]
