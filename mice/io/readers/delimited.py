"""Text files: chardet finds the encoding, CleverCSV the delimiter, and `csv` the cells."""

import csv
import gzip
import io
import re
from pathlib import Path

import pandas as pd

from mice.errors import MiceError, warn
from mice.io.readers.columns import read_columns
from mice.io.readers.grid import Grid, find_table
from mice.io.readers.settings import GAP_WORDS, QUOTED, Settings

_SAMPLE = 20_000
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A table holds too few words to tell the Latin code pages apart, so only the commonest is tried.
_WINDOWS = ("cp1252", "cp1251", "cp932", "cp949", "gb18030")


def read_delimited(path: Path, settings: Settings) -> pd.DataFrame:
    content = path.read_bytes()
    if path.suffix.lower() == ".gz":
        content, path = gzip.decompress(content), path.with_suffix("")
    # Fixed-width exports pad their text with NULs.
    text = _decode(content, settings.encoding).removeprefix("\ufeff").replace("\0", "")
    del content
    delimiter = settings.delimiter or _delimiter(text, path.suffix.lower())
    if len(delimiter) != 1:
        raise MiceError(f"delimiter must be one character; got {delimiter!r}.")
    table = find_table(_split(_mark_quoted_gap_words(text, delimiter), delimiter), settings)
    del text
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    return read_columns(table, settings, points_are_usual=delimiter != ";", guarded=True)


def _decode(content: bytes, encoding: str | None) -> str:
    import chardet

    name = (
        encoding
        or chardet.detect(
            content,
            max_bytes=len(content) + 1,
            include_encodings=_UNICODE + _WINDOWS,
            compat_names=False,
            no_match_encoding="cp1252",
        )["encoding"]
    )
    if name is None:
        raise MiceError(
            "it is not a text file. Give it the extension of its format, such as .xlsx."
        )
    try:
        text = content.decode(name)
    except (UnicodeError, LookupError) as error:
        raise MiceError(
            f"it is not text in the encoding {name!r} ({error}). Save it as UTF-8, or name its "
            "encoding with encoding= (--encoding)."
        ) from error
    if not encoding and name not in _UNICODE:
        example = re.search(r"\w{0,15}[^\x00-\x7f]\w{0,15}", text)
        warn(
            f"The file does not state its encoding, and was read as {name!r}"
            + (f", which gives {example[0]!r}" if example else "")
            + ". If that is wrong, name it with encoding= (--encoding), such as cp1250."
        )
    return text


def _delimiter(text: str, suffix: str) -> str:
    from clevercsv import Detector

    if declared := re.match(r"sep=(.)\r?\n", text):
        return declared[1]
    sample = text if len(text) < _SAMPLE else text[: text.find("\n", _SAMPLE) + 1 or _SAMPLE]
    candidates = ",;\t|" + (" " if suffix in (".txt", ".dat") else "")
    dialect = Detector().detect(sample, delimiters=candidates)
    if dialect is None:
        raise MiceError("its delimiter is unclear. Name it with delimiter= (--delimiter).")
    return str(dialect.delimiter or ("\t" if suffix in (".tsv", ".tab") else ","))


def _mark_quoted_gap_words(text: str, delimiter: str) -> str:
    """A file that writes its gaps as a bare NA, as R does, means a quoted "NA" as a label."""
    edge = rf"[^{re.escape(delimiter)}\r\n]"
    if '"' not in text or not re.search(rf"NA(?<!{edge}NA)(?!{edge})", text):
        return text
    words = "|".join(re.escape(word) for word in GAP_WORDS if word)
    return re.sub(rf'"(?<!{edge}")({words})"(?!{edge})', rf'"{QUOTED}\1"', text)


def _split(text: str, delimiter: str) -> Grid:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, lines, line = [], [], 1
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for row in reader:
            rows.append(tuple(row))
            lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise MiceError(
            f"the row on line {line} has a stray or unclosed quotation mark ({error}). Inside "
            'quoted text, write " as "".'
        ) from error
    finally:
        csv.field_size_limit(limit)
    return Grid(rows, lines, "line")
