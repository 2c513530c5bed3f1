import os
import warnings
import weakref

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import mice
from mice.io.layouts import Arranged
from mice.io.writers import parquet
from tests.io.awkward import INDEXES, LABELS, awkward_table, numbers

FORMATS = ["csv", "tsv", "parquet", "xlsx", "dta", "sav"]


def cells(series):
    return series.astype(object).where(series.notna(), None).tolist()


def quietly(function, *args, **options):
    with warnings.catch_warnings(action="ignore", category=mice.MiceWarning):
        return function(*args, **options)


@pytest.mark.parametrize("extension", FORMATS)
def test_every_value_reads_back_exactly(imp, tmp_path, extension):
    (path,) = imp.export(tmp_path / f"out.{extension}").paths
    back = mice.from_long(mice.read(path))
    for ours, theirs in zip([imp.data, *imp], [back.data, *back], strict=True):
        if extension in ("dta", "sav"):
            theirs["smoker"] = theirs["smoker"].map({"False": False, "True": True})
        assert {n: cells(s) for n, s in theirs.items()} == {n: cells(s) for n, s in ours.items()}
    if extension in ("parquet", "dta", "sav"):
        assert back[0]["pain"].cat.categories.tolist() == ["None", "mild", "unused", "severe"]
        assert back[0]["pain"].cat.ordered == (extension != "dta")
    assert os.listdir(tmp_path) == [path.name]


def test_other_readers_see_the_same_long_table(imp, tmp_path):
    long = imp.to_long()
    for extension in ("dta", "sav", "xlsx"):
        imp.export(tmp_path / f"out.{extension}")
    stata = pd.read_stata(tmp_path / "out.dta")
    spss = pd.read_spss(tmp_path / "out.sav")
    excel = pd.read_excel(
        tmp_path / "out.xlsx", engine="openpyxl", keep_default_na=False, na_values=[""]
    )
    for table, tag in ((stata, "imputation"), (spss, "Imputation_"), (excel, ".imp")):
        assert table[tag].tolist() == long[".imp"].tolist()
        for name in ("income", "pain", "city"):
            assert cells(table[name]) == cells(long[name])
    assert cells(stata["visit"]) == cells(long["visit"])


@pytest.fixture(scope="module")
def awkward():
    return quietly(mice.impute, awkward_table(), 2, iterations=1, methods="sample", seed=1)


@pytest.mark.parametrize("extension", FORMATS)
def test_every_dtype_keeps_its_gaps_and_distinctions(awkward, tmp_path, extension):
    (path,) = quietly(awkward.export, tmp_path / f"out.{extension}").paths
    back, long = quietly(mice.read, path).iloc[:, 2:], awkward.to_long().iloc[:, 2:]
    assert back.shape == long.shape
    for (name, ours), (_, theirs) in zip(long.items(), back.items(), strict=True):
        codes = [pd.factorize(pd.Series(map(repr, cells(s))))[0].tolist() for s in (ours, theirs)]
        assert codes[0] == codes[1], name
        assert ours.isna().tolist() == theirs.isna().tolist(), name
    assert cells(back["float32"]) == cells(long["float32"])
    assert cells(back["instant"]) == cells(long["instant"])
    assert [int(cell) for cell in back["huge"].dropna()] == long["huge"].dropna().tolist()


@pytest.mark.parametrize("extension", ["csv", "dta"])
def test_wide_and_separate_layouts(imp, tmp_path, extension):
    imp.export(tmp_path / f"wide.{extension}", layout="wide")
    wide = mice.read(tmp_path / f"wide.{extension}")
    assert "age_1" not in wide
    assert cells(wide["income"]) == cells(imp.data["income"])
    paths = imp.export(tmp_path / f"t.{extension}", layout="separate").paths
    assert [path.stem for path in paths] == ["t_1", "t_2", "t_3"]
    for number, (table, path) in enumerate(zip(imp, paths, strict=True), 1):
        assert cells(wide[f"pain_{number}"]) == cells(table["pain"])
        assert list(mice.read(path)) == list(table)
        assert cells(mice.read(path)["income"]) == cells(table["income"])


@pytest.mark.parametrize("extension", FORMATS)
def test_forbidden_names_are_mapped_and_reported(tmp_path, extension):
    names = [".imp", ".id", "a b", "a_b", "A_B", "if", "with", "2nd", "é" * 70, "é" * 71, "row_id"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, len(names))), columns=names)
    frame.iloc[0] = np.nan
    imp = mice.impute(frame, 2, iterations=1, seed=1)
    with pytest.warns(mice.MiceWarning, match=r"Column '\.imp' is named"):
        result = imp.export(tmp_path / f"out.{extension}")
    back = mice.from_long(mice.read(result.paths[0]))[1]
    assert "a_b" not in result.renamed
    assert list(back) == [result.renamed.get(name, name) for name in names]
    np.testing.assert_array_equal(back, imp[1])


@pytest.mark.parametrize("extension", FORMATS)
def test_text_stays_text(tmp_path, extension):
    texts = ["=1+1", "+ve", "-2+3", "@SUM(A1)", "'=x", "++", "{=A1}", "<r>x</r>", "a\nb", "_x0041_"]
    frame = numbers().iloc[: len(texts)].assign(**{"=note": texts})
    result = quietly(mice.impute(frame, 2, seed=1).export, tmp_path / f"out.{extension}")
    name = result.renamed.get("=note", "=note")
    assert mice.read(result.paths[0])[name].tolist() == texts * 3
    if extension == "xlsx":
        sheet = openpyxl.load_workbook(result.paths[0]).active
        assert {cell.data_type for cell in sheet["F"]} == {"s"}
    if extension == "csv":
        assert pd.read_csv(result.paths[0])["'=note"][:4].str.startswith("'").all()
        mice.impute(frame, 2, seed=1).export(tmp_path / "raw.csv", guard_formulas=False)
        assert pd.read_csv(tmp_path / "raw.csv")["=note"].tolist() == texts * 3


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_labels_that_look_like_gaps_or_numbers_are_reported(tmp_path, extension):
    frame = numbers().assign(label=pd.Categorical(["NA", " a", "1.10", None] * 6))
    with pytest.warns(mice.MiceWarning, match=r"text=\['label'\]"):
        (path,) = mice.impute(frame, 2, seed=1).export(tmp_path / f"out.{extension}").paths
    assert cells(mice.read(path, text="label")["label"][:24]) == cells(frame["label"])


def test_long_text_in_stata_and_spss(tmp_path):
    texts = [f"{k}" + "é" * 110 * k for k in range(24)]
    imp = mice.impute(numbers().assign(essay=texts), 2, seed=1)
    for extension, read in (("dta", pyreadstat.read_dta), ("sav", pyreadstat.read_sav)):
        (path,) = imp.export(tmp_path / f"out.{extension}").paths
        assert read(path)[0]["essay"].tolist() == texts * 3


def test_an_index_that_does_not_identify_rows_is_written_too(tmp_path):
    frame = numbers().set_axis(INDEXES["levels"]).set_axis(LABELS["levels"], axis=1)
    with pytest.warns(mice.MiceWarning, match="'a_1'"):
        (path,) = mice.impute(frame, 2, seed=1).export(tmp_path / "out.csv").paths
    back = mice.from_long(mice.read(path)).data
    assert list(back) == ["site", "index_1", "a_1", "a_2", "b_1"]
    assert back["site"].tolist() == frame.index.get_level_values(0).tolist()


def test_parquet_keeps_numbers_that_arrow_has_no_type_for(tmp_path):
    frame = numbers().assign(precise=lambda d: np.arange(len(d), dtype=np.longdouble) / 4)
    imp = mice.impute(frame, 2, iterations=1, seed=1, skip="precise")
    quietly(imp.export, tmp_path / "out.parquet")
    back = pd.read_parquet(tmp_path / "out.parquet")["precise"]
    assert back.astype(float).tolist() == [k / 4 for k in range(len(frame))] * 3


@pytest.mark.parametrize("extension", FORMATS)
def test_tables_are_written_one_at_a_time(tmp_path, monkeypatch, extension):
    build, built = Arranged._table, []

    def watched(self, number):
        assert sum(table() is not None for table in built) <= 2
        table = build(self, number)
        built.append(weakref.ref(table[0]))
        return table

    monkeypatch.setattr(Arranged, "_table", watched)
    monkeypatch.setattr(parquet, "_CELLS_IN_A_GROUP", 1)
    mice.impute(numbers(), 6, iterations=1, seed=1).export(tmp_path / f"out.{extension}")
    assert len(built) == 7


@pytest.mark.parametrize(
    ("extension", "layout"), [*((e, "long") for e in FORMATS), ("csv", "separate")]
)
def test_a_failed_write_changes_nothing(imp, tmp_path, monkeypatch, extension, layout):
    build, path = Arranged._table, tmp_path / f"out.{extension}"
    path.write_text("before")

    def fails_late(self, number):
        if number == 2:
            raise OSError(28, "No space left on device")
        return build(self, number)

    monkeypatch.setattr(Arranged, "_table", fails_late)
    with pytest.raises(mice.MiceError, match="No space left"):
        imp.export(path, layout=layout)
    assert os.listdir(tmp_path) == [path.name]
    assert path.read_text() == "before"


def test_the_input_is_never_replaced(tmp_path):
    path = tmp_path / "t_1.csv"
    numbers().to_csv(path, index=False)
    before = path.read_bytes()
    imp = mice.impute(mice.read(path), 2, seed=1).extend(m=1).assign(d=lambda d: d.a + 1)
    (tmp_path / "link.csv").symlink_to(path)
    for write in (
        lambda: imp.export(path),
        lambda: imp.export(tmp_path / "link.csv"),
        lambda: imp.export(tmp_path / "t.csv", layout="separate"),
        lambda: imp.save(path),
    ):
        with pytest.raises(mice.MiceError, match="were read from"):
            write()
    assert path.read_bytes() == before


def test_refusals(imp, tmp_path):
    large = mice.impute(pd.DataFrame({"a": np.arange(60_000.0)}), 20, seed=1)
    for write, message in (
        (lambda: imp.export(tmp_path / "out.json"), "Cannot tell the format"),
        (lambda: imp.export(tmp_path / "no" / "out.csv"), "no folder"),
        (lambda: imp.export(tmp_path / "out.csv", layout="wider"), "Did you mean 'wide'"),
        (lambda: imp.export(tmp_path / "out.dta", imputation=".imp"), "cannot be named"),
        (lambda: large.export(tmp_path / "out.xlsx"), "1,260,000 rows"),
    ):
        with pytest.raises(mice.MiceError, match=message):
            write()
    assert os.listdir(tmp_path) == []


def test_numbers_that_are_spelled_late_give_the_same_file(awkward, tmp_path, monkeypatch):
    quietly(awkward.export, tmp_path / "early.csv")
    monkeypatch.setattr("mice.io.writers.delimited._MOST_SPELLED", 0)
    quietly(awkward.export, tmp_path / "late.csv")
    assert (tmp_path / "late.csv").read_bytes() == (tmp_path / "early.csv").read_bytes()
