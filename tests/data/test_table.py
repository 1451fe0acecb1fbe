import csv
import io

import pytest
from hypothesis import given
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


cells = st.text('ab0,;|" é', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("path", "subject"), *rows])
    table = read(tmp_path_factory.mktemp("table"), text.getvalue())
    assert [tuple(row.values()) for row in table.rows()] == rows
