import gzip

import numpy as np
import pandas as pd
import pytest

import mice

CLEAN = """id,day,city,drug,income,ok
007,2024-01-31,Zürich,None,1234.5,true
008,2024-02-01,Málaga,"a, b",,false
010,,Zürich,None,-0.25,
011,2024-03-05,,c,12000.0,true
"""
SEMICOLONS = CLEAN.replace(",", ";").replace('"a; b"', "a, b")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def dates_as(layout):
    text = CLEAN
    for day in ("2024-01-31", "2024-02-01", "2024-03-05"):
        text = text.replace(day, pd.Timestamp(day).strftime(layout))
    return text


SAME = {
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("12000", "12\xa0000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234", "$1234").replace("-0.", "-$0.").replace("12000", "$12000"),
    "minus sign": CLEAN.replace("-0.25", "\u22120.25"),
    "gap words": CLEAN.replace('",,', '",n/a,').replace("0,,", "0,NA,").replace("5,,", "5,.,"),
    "title": "Clinic report\n\n" + CLEAN,
    "padded title": "Clinic report,,,,,\n,,,,,\n" + CLEAN,
    "group names": "Who,,,What,,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "blank lines": HEADER + ROWS[0] + "\n  \n" + "".join(ROWS[1:]) + ",,,,,\n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",None,", ", None ,").replace("city,", "city , "),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "capitals": CLEAN.replace("true", "TRUE"),
    **{f"dates {f}": dates_as(f) for f in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d")},
    **{f"dates {f}": dates_as(f) for f in ("%d %b %Y", '"%B %d, %Y"', "%d%b%Y", "%d-%b-%Y")},
}


def test_a_clean_file_has_the_right_values(written):
    frame = mice.read(written(CLEAN))
    assert frame["id"].tolist() == ["007", "008", "010", "011"]
    assert frame["drug"].tolist() == ["None", "a, b", "None", "c"]
    np.testing.assert_array_equal(frame["income"], [1234.5, np.nan, -0.25, 12000])
    assert frame["day"][1] == pd.Timestamp("2024-02-01")
    assert frame["ok"].tolist() == [True, False, pd.NA, True]
    assert frame.isna().sum().tolist() == [0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("kind", SAME)
def test_files_as_people_save_them_equal_the_clean_one(written, kind):
    pd.testing.assert_frame_equal(mice.read(written(SAME[kind])), mice.read(written(CLEAN)))


def test_encodings_and_compression(written, tmp_path):
    clean = mice.read(written(CLEAN))
    assert mice.read(written(CLEAN, encoding="utf-16")).equals(clean)
    with pytest.warns(mice.MiceWarning, match="cp1252.*Zürich"):
        assert mice.read(written(CLEAN, encoding="cp1252")).equals(clean)
    polish = written("city,n\nŁódź,1\n", encoding="cp1250")
    assert mice.read(polish, encoding="cp1250")["city"][0] == "Łódź"
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert mice.read(tmp_path / "t.csv.gz").equals(clean)


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "line 2.*dayfirst", {"dayfirst": True}, "2024-02-01"),
        ("a;b\n1.234;1\n2.500;2\n", "1.234 or 1234.*decimal", {"decimal": ","}, "1234"),
        ('a,b\n"1,234",1\n5,2\n', "1234 or 1.234", {"decimal": ","}, "1.234"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4.*footer=1", {"footer": 1}, "x"),
        ("a,b\nx,1\ny,2\n\nSource: a survey,\n", "line 5.*footer=1", {"footer": 1}, "x"),
        ("a,b\nkg,\n1,2\n3,4\n5,6\n", "line 2.*'kg'.*units.*header=1", {"header": 1}, "kg"),
        ("a,b\n-,-\n1,2\n3,4\n5,6\n", "line 2.*units", {"na": "-"}, "nan"),
        ("a,b\nnone,x\n1,y\n3,y\n5,z\n", "line 2.*'none'.*na=", {"na": "none"}, "nan"),
        ("1.5,2.5\n3.5,4\n", "looks like values", {"header": 0}, "1.5"),
        ("Bo,34\nAl,51\n", "looks like values", {"header": 0}, "Bo"),
        ("x\n1,5\n2,5\n3,1\n", "looks like values", {"delimiter": ";"}, "1.5"),
        ("on,today\na,b,c\n1,2,3\n4,5,6\n", "header=", {"header": 2}, "1"),
        ("a\n2024-01-31\n2024-02-30\n2024-03-01\n", "2024-02-30", {"text": "a"}, "2024-01-31"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    written, content, message, options, first
):
    with pytest.raises(mice.MiceError, match=message):
        mice.read(written(content))
    assert str(mice.read(written(content), **options).iloc[0, 0]).removesuffix(" 00:00:00") == first


def test_other_columns_settle_an_ambiguous_one(written):
    frame = mice.read(written("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n2;1,5;03/04/2024;\n"))
    assert frame["a"].tolist() == [1234, 2]
    assert frame["c"][0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("a,b\n1,2\n4,5,6\n7,8\n", "line 3 has 3 cells"),
        ('a,b\n1,"x\n2,y\n', "line 2.*quotation"),
        ("a,a\n1,2\n", "repeats the column name 'a'"),
        ("a,,c\nx,y,z\nu,v,w\n", "column 2 has values, but no name"),
        ("a;b\n" + "".join(f"{k},5;1\n" for k in range(12)) + "<0,5;1\n", "'a'.*'<0,5'"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(written, content, message):
    with pytest.raises(mice.MiceError, match=message):
        mice.read(written(content))


def test_a_wrong_path_gets_the_nearest_name(written):
    with pytest.raises(mice.MiceError, match=r"Did you mean 'table\.csv'"):
        mice.read(written(CLEAN).with_name("tabel.csv"))
    with pytest.raises(mice.MiceError, match="extension"):
        mice.read(written(CLEAN, "table.pdf"))


def test_codes_for_gaps(written):
    path = written("a,b,c\n-99.0,-99,refused\n1.5,999,x\n999,3,y\n")
    assert mice.read(path, na=[-99, "refused"]).isna().sum().tolist() == [1, 1, 1]
    assert mice.read(path, na={"b": 999}).isna().sum().tolist() == [0, 1, 0]
    with pytest.raises(mice.MiceError, match="na names 'B'"):
        mice.read(path, na={"B": 1})


def test_digits_survive(written):
    frame = mice.read(
        written("x,id,long\n0.30000000000000004,9007199254740993,123456789012345678901\n1,,2\n")
    )
    assert frame.iloc[0].tolist() == [0.1 + 0.2, 9007199254740993, "123456789012345678901"]


@pytest.mark.parametrize("names", ["id,2019,2020", "0,1,2", "a,b,c"])
def test_names_below_a_title_with_a_comma(written, names):
    frame = mice.read(written(f"Study one, Berlin\n\n{names}\n7,2,3\n4,5,6\n"))
    assert (list(frame), len(frame)) == (names.split(","), 2)


def test_files_from_r(written):
    frame = mice.read(written('"","a","b"\n"1","NA",1\n"2",NA,NA\n"3",NA,2\n'))
    assert frame.index.tolist() == [1, 2, 3]
    assert frame["a"].isna().tolist() == [False, True, True]


def test_rows_with_nothing_observed(written):
    assert len(mice.read(written("a,b\n1,2\nNA,NA\n3,4\n"))) == 3
    assert mice.read(written("a\n1\n\n3\n"))["a"].isna().tolist() == [False, True, False]
    with pytest.warns(mice.MiceWarning, match="1 row of empty cells.*line 3"):
        assert len(mice.read(written("a,b\n1,2\n,\n3,4\n"))) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nUS,1\nNA,2\nDE,3\nFR,4\n", "two-letter codes"),
        ("a,b\nyes,1\nyes.,2\nno,3\n", "look alike"),
        ("a,b\n31/01/55,1\n", "two-digit years"),
        ("a,b\n12%,1\n", "percentages"),
    ],
)
def test_a_doubtful_reading_is_reported(written, content, message):
    with pytest.warns(mice.MiceWarning, match=message):
        mice.read(written(content))
