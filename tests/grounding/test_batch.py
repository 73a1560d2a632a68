"""Batch files as people save them."""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from esd_otel.errors import InputError
from esd_otel.grounding.batch.rows import Row, read_rows

RECORDS = [
    {"id": "a", "source": 'Sales were 1,200; "good".\nCafé\u2028open.', "response": "Sales rose.", "question": "Why?"},
    {"id": "b", "source": "Flat.", "response": "Up 40 bp.", "question": None},
]
ROWS = [Row(**record) for record in RECORDS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def table(delimiter=",", header=tuple(RECORDS[0])):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *(r.values() for r in RECORDS)])
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.csv", table()),
        ("rows.csv", table(";")),
        ("rows.tsv", table("\t")),
        ("rows.txt", table("|")),
        ("rows.csv", table().replace("\n", "\r\n")),
        ("rows.csv", table().replace("\n", "\r")),
        ("rows.csv", table(header=(" ID", "Source ", "RESPONSE", "Question"))),
        ("rows.csv", 'sep=;\n[Draft] Answers, "March\n;;;\n\n' + table(";") + ";;;\n\n"),
        ("rows.csv", table() + "id,source,response,question\n"),
        ("rows.csv", f"```csv\n{table()}```\n"),
        ("rows.jsonl", LINES),
        ("standard input", LINES),
        ("rows.jsonl", "# March\n\n" + LINES.replace("}\n", "},\r\n\r\n\ufeff")),
        ("rows.jsonl", LINES.replace('"source"', '"Source"').replace('"id"', '"label": 1, "id"')),
        ("standard input", f"```json\n{LINES}```"),
        ("rows.json", json.dumps(RECORDS, indent=2)),
        ("rows.jsonl", "\n".join(json.dumps(record, indent=2) for record in RECORDS)),
    ],
    ids=lambda value: value[:20],
)
def test_every_usual_form_gives_the_same_rows(name, text):
    assert read_rows(text, name) == ROWS


def test_row_without_an_id_is_numbered_and_a_numeric_id_is_kept():
    text = (
        '{"source": "s", "response": "r"}\n\n{"id": 0, "source": "s", "response": "r"}\n{"source": "s", "response": ""}'
    )
    assert [(row.id, row.error) for row in read_rows(text, "rows.jsonl")] == [("1", None), ("0", None), ("3", None)]


@pytest.mark.parametrize(
    ("given_source", "source"),
    [
        ({"credit": "BBB", "news": "None."}, {"credit": "BBB", "news": "None."}),
        (["First.", "Second."], {"1": "First.", "2": "Second."}),
        ({"vans": 12}, '{"vans": 12}'),
    ],
)
def test_source_may_be_several_texts_or_data(given_source, source):
    assert read_rows(json.dumps({"source": given_source, "response": "r"}), "rows.jsonl")[0].source == source


def test_cell_may_be_longer_than_the_csv_modules_default_limit():
    assert len(read_rows(f"source,response\n{'x' * 200_000},r", "rows.csv")[0].source) == 200_000


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("rows.jsonl", '{"id": "x", "source": "cut', "not JSON"),
        ("rows.jsonl", "[1, 2]", "not an object"),
        ("rows.jsonl", '{"source": "s"}', "no response"),
        ("rows.jsonl", '{"source": 5, "response": "r"}', "the source must be"),
        ("rows.jsonl", '{"source": "s", "response": NaN}', "the response must be a text"),
        ("rows.jsonl", '{"source":' * 10_000, "nested too deeply"),
        ("rows.jsonl", '{"source": "caf\udce9", "response": "r"}', "not UTF-8"),
        ("rows.csv", "x,only a source", "no response"),
        ("rows.csv", "x,,r", "no source"),
        ("rows.csv", "x,Sales were 1,200,r,q", "5 cells under 4 headings"),
        ("rows.csv", 'x,"never closed,r', "quote is not closed"),
        ("rows.csv", "x,caf\udce9,r", "not UTF-8"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_row_names_its_line_and_cause_and_the_rest_are_read(name, bad, cause):
    text = f"\n{bad}\n{LINES}" if name == "rows.jsonl" else table().replace("\n", f"\n{bad}\n", 1)
    first, *rest = read_rows(text, name)
    assert first.error.startswith(f"{name}, line 2: ")
    assert cause in first.error
    assert rest == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,context,answer\n1,a,b", "columns source and response"),
        ("id,source,response\n\n", "no rows"),
        ("source,response,Response\na,b,c", "two columns are named response"),
        (table().encode("utf-16").decode(errors="surrogateescape"), "not UTF-8"),
        ("source,response\n" + 'a","b\n' * 1000, "broken quotes"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_file_that_is_no_batch_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(text, "rows.csv")


PIECES = ["source,response\n", '{"source":', ',"response":', *'"{}[],;\n\r\0\ud800', "```", "NaN", "1e999", LINES]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join), st.sampled_from(["a.csv", "a.jsonl", "a"]))
@example("[" * 10_000 + "]" * 10_000, "a.json")
@example('{"id": ' + "9" * 10_000 + "}", "a.json")
@example('{"response": "r", "source": ' + "[" * 950 + "]" * 950 + "}", "a.json")
def test_any_file_gives_rows_or_a_clear_error(text, name):
    with suppress(InputError):
        assert all(row.id and (row.error or isinstance(row.response, str)) for row in read_rows(text, name))
