import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.errors import InputError
from bench.data.table import read_table

CLEAN = "path,subject,onset\na b.edf,007,1.5\nc.edf,10,2\n"


def read(tmp_path, text, required=("path", "subject")):
    (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / "table.csv", required)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("path,subject", "Path,SUBJECT"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
        'Recordings, by subject; "2026\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN + "path,subject,onset\n",
    ],
)
def test_tables_as_people_save_them_read_like_the_clean_one(tmp_path, text):
    table = read(tmp_path, text)
    assert list(table.columns) == ["path", "subject", "onset"]
    assert table.columns["path"] == ["a b.edf", "c.edf"]
    assert table.columns["subject"] == ["007", "10"]
    assert table.numbers("onset") == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ("path,person\na,1\n", r"no column `subject`.*path, person"),
        ("path,subject\n\na,b,1\n", "line 3: 3 cells under 2 headers"),
        ("path,subject,Subject\na,1,2\n", "two columns called `subject`"),
        (CLEAN.encode("utf-16"), "Save it as CSV UTF-8"),
        ('path,subject\n"a,1\nb,2\n', "quotes"),
    ],
)
def test_unusable_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_bad_cells_name_their_line(tmp_path):
    table = read(tmp_path, "Title\npath,subject,onset\n\na,,n/a\nb,2,soon\n")
    with pytest.raises(InputError, match="line 4: `subject` is empty"):
        table.filled("subject")
    with pytest.raises(InputError, match="line 5: `onset` is 'soon'"):
        table.numbers("onset", missing=0)


def numbers(tmp_path, *cells):
    text = "n;m\n" + "".join(f"{cell};x\n" for cell in cells)
    return read(tmp_path, text, ["n"]).numbers("n")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0,5", "1,234"], [0.5, 1.234]),
        (["996.5", "1,234.5", "1,000,000"], [996.5, 1234.5, 1e6]),
        (["996,5", "1.234,5"], [996.5, 1234.5]),
        (["1\u202f234,5", "2 000", "−1,5e3"], [1234.5, 2000, -1500]),
        (["1'234.5", "1.234"], [1234.5, 1.234]),
    ],
)
def test_numbers_that_can_be_read_in_one_way_only(tmp_path, cells, values):
    assert numbers(tmp_path, *cells) == values


@pytest.mark.parametrize("cells", [["996", "1,234"], ["0.5", "1,234"], ["0,5", "1.234"], ["1", "-1,234"]])
def test_a_possible_thousands_separator_is_never_guessed_at(tmp_path, cells):
    with pytest.raises(InputError, match=r"line 3: .*may be -?1234 or -?1\.234"):
        numbers(tmp_path, *cells)


def test_a_number_split_by_its_comma_cannot_hide_in_an_empty_last_column(tmp_path):
    with pytest.raises(InputError, match="line 3: 4 cells under 3 headers"):
        read(tmp_path, "onset,trial_type,note\n996,a,\n1,234,b,\n", ["onset"])


def test_quotes_that_would_join_the_rows_of_a_csv_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: a cell's quotes do not close"):
        read(tmp_path, 'path,subject\na,"Hello\nb,dear\nc,world"\n')


@pytest.mark.parametrize("separator", ",;\t")
def test_a_quoted_cell_may_hold_a_line_break(tmp_path, separator):
    table = read(tmp_path, 'path,subject,note\na,1,"tired\nand late"\nb,2,\n'.replace(",", separator))
    assert (table.columns["note"], table.lines) == (["tired\nand late", ""], [2, 4])


def test_an_encoding_is_used_as_named(tmp_path):
    for encoding in ("cp1252", "utf-16"):
        (tmp_path / "table.csv").write_text("path,subject\na,Zoë\n", encoding=encoding)
        assert read_table(tmp_path / "table.csv", ["path"], encoding=encoding).columns["subject"] == ["Zoë"]
        with pytest.raises(InputError, match="--encoding"):
            read_table(tmp_path / "table.csv", ["path"])


cells = st.text('ab0,;|"\t é', min_size=1).map(str.strip).filter(bool)


@settings(max_examples=100)
@given(
    rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    above=st.sampled_from(["", "\ufeff", "Pilot, day 2\n\n"]),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator, quoting, ending, above):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows([("path", "subject"), *rows])
    table = read(tmp_path_factory.getbasetemp(), above + text.getvalue())
    assert [tuple(row.values()) for row in table.rows()] == rows


words = st.sampled_from(['"', '"Hello', 'world"', '"Well," she', '5" disk', "plain", "a,b"])


@settings(max_examples=100)
@given(st.lists(st.tuples(words, words), min_size=1, max_size=6))
def test_quotation_marks_written_as_text_in_a_tsv_cost_no_row(tmp_path_factory, pairs):
    rows = [(str(number), *pair) for number, pair in enumerate(pairs)]
    text = "".join("\t".join(row) + "\n" for row in [("onset", "word", "next"), *rows])
    table = read(tmp_path_factory.getbasetemp(), text, ["onset"])
    assert [tuple(row.values()) for row in table.rows()] == rows


@settings(max_examples=200)
@given(
    thousandths=st.lists(st.integers(-5_000_000, 5_000_000), min_size=1, max_size=4),
    decimals=st.sampled_from([0, 1, 3]),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (" ", ","), ("'", ".")]),
)
def test_numbers_in_any_locale_are_read_right_or_refused(tmp_path_factory, thousandths, decimals, marks):
    values = [round(number / 1000, decimals) for number in thousandths]
    locale = str.maketrans({",": marks[0], ".": marks[1]})
    written = [f"{value:,.{decimals}f}".translate(locale) for value in values]
    try:
        assert numbers(tmp_path_factory.getbasetemp(), *written) == values
    except InputError:
        assert any(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell.replace(" ", "")) for cell in written)
