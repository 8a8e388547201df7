import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato_lab.tables import read_table, write_csv
from legato_lab.tables.numbers import parse_number


@pytest.mark.parametrize(
    "text",
    [
        "name,wait_s\na,0.5\nb,1200\n",
        "\ufeffname,wait_s\r\na,0.5\r\nb,1200",
        "Name;Wait s\na;0,5\nb;1.200\n",
        "NAME\tWAIT-S\na\t50%\nb\t1 200\n",
        'name, wait_s,\n a , "0.5",\n\n,,\nb,"1,200",\n',
        "Results, May\n\nname;wait_s\na;,5\nb;1,2E+03\n",
        "```csv\nname,wait_s\na,0.5\nb,1200\n```\n",
        "sep=;\nname;wait_s\na;0,5\nname;wait_s\nb;1200\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(write, text):
    table = read_table(write(text, "t.csv"), known={"name"})
    assert [(row.text("name"), row.number("wait_s")) for row in table] == [("a", 0.5), ("b", 1200)]


@pytest.mark.parametrize(
    "text",
    [
        '{"a_b": 1}\r{"a_b": 2}\r',
        '{"A b": 1}\n\n{"a_b": "2"}\n',
        '[{"a_b": 1},\n {"a_b": 2}]',
        '{\n"a_b":1}\n{\n"a_b":2}',
    ],
)
def test_json_records_read_in_any_layout(write, text):
    assert [row.number("a_b") for row in read_table(write(text), ())] == [1, 2]


def test_a_title_is_skipped_and_rows_know_their_lines(write):
    table = read_table(write('Title,,\n\na,b,c\n1,"two\nlines",NA\n9,x,\n', "t.csv"), known={"a"})
    assert [(row.line, row.number("c")) for row in table] == [(4, None), (6, None)]
    with pytest.raises(InvalidArgumentError, match=r"row 5 \(line 6\): a: 9\.0 is outside 1 to 5"):
        table.rows[1].number("a", ranges.RATING)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"1,234",x\n', "row 2: a: '1,234' may have a decimal or a thousands mark"),
        ("a;b\n1.234;x\n", "row 2: a: '1.234' may have a decimal or a thousands mark"),
        ("a,b\n0,5,x\n", "row 2: has 3 cells under 2 headings"),
        ("a,b\nfive,x\n", "row 2: a: 'five' is not a number"),
        ("a,b\n1e999,x\n", "not a finite number"),
        ("a,A\n1,2\n", "two columns are named a"),
        ('a,b\n1,"open\n2,x\n', "row 2: .*quotation marks"),
        ("a,b\n", "has no rows"),
        ("", "is empty"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(write, text, message):
    with pytest.raises(InvalidArgumentError, match=message):
        [row.number("a") for row in read_table(write(text, "t.csv"), known={"a", "b"})]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a,1\nb,2\nTOTAL,3\nAverage:,1.5", "a b"),
        ("a,1\na Total,1\nb,2\nb Total,2\nGrand Total,3", "a b"),
        ("Mean,1\nb,2\nMean,3", "Mean b Mean"),
        ("a,1\nTotal Recall,2", "a Total Recall"),
    ],
)
def test_totals_are_left_out_with_a_note(write, rows, kept):
    table = read_table(write(f"name,score\n{rows}", "t.csv"), known={"name"})
    notes = table.drop_totals()
    assert " ".join(row.label for row in table) == kept
    assert bool(notes) == (len(table) < len(rows.splitlines()))


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_survives_either_decimal_mark(value):
    assert parse_number(repr(value), ".") == parse_number(repr(value).replace(".", ","), ",") == value


def test_written_cells_stay_text_and_numbers_stay_numbers():
    file = io.StringIO()
    write_csv(file, ["=a", "b"], [["=1+1", -1.5], [" @x", None], ["a;b", 2]])
    assert list(csv.reader(io.StringIO(file.getvalue()))) == [
        ["'=a", "b"],
        ["'=1+1", "-1.5"],
        ["' @x", ""],
        ["a;b", "2"],
    ]
