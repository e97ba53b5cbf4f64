"""Reading files as people save them, and writing ones that open rightly."""

import csv
import json
from contextlib import closing
from datetime import date
from io import BytesIO
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook

from gateway.batch.files.formats import write_table
from gateway.batch.outcome import RowOutcome
from gateway.batch.pending_rows import PendingRows
from gateway.domain.errors import GatewayError

STATES = ["Refund me, please", "Where is\nmy order?", "007"]
CSV = 'id,state\n1,"Refund me, please"\n2,"Where is\nmy order?"\n3,007\n'
ITEMS = [{"id": number, "state": state} for number, state in enumerate(STATES, 1)]


@pytest.fixture
def load(tmp_path):
    """Content is text, bytes or a workbook."""
    with closing(PendingRows()) as backlog:

        def load(content, name="in.csv", columns=("state",)):
            path = tmp_path / name
            if isinstance(content, Workbook):
                content.save(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            backlog.notes = []
            backlog.load(path, [*columns], backlog.notes.append, router=False)
            return backlog

        yield load


def states(backlog):
    return [json.loads(request.state) for _, request in backlog.never_asked()]


def results(backlog):
    backlog.keep([(key, RowOutcome()) for key, _ in backlog.never_asked()])
    return [*backlog.results()]


def workbook(*rows):
    made = Workbook()
    for row in rows:
        made.active.append(row)
    return made


def edited_workbook(old, new):
    """As another program might have written it."""
    saved, edited = BytesIO(), BytesIO()
    workbook(["state", "count"], ["Thanks", 7]).save(saved)
    with ZipFile(saved) as source, ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return edited.getvalue()


STRICT = edited_workbook(b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", CSV),
        ("in.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("in.csv", CSV.replace("\n", "\r")),
        ("in.csv", 'sep=;\nID;State;\n1;Refund me, please;\n;;\n\n2;"Where is\nmy order?";\n3; 007 ;'),
        ("in.csv", 'State\nTickets, March\n\nid, state\n1, "Refund me, please"\n2, "Where is\nmy order?"\n3, 007'),
        ("in.csv", 'id,state\n1,"Refund me, please",\n2,"Where is\nmy order?",\n3,007,\n'),
        ("in.csv", 'state\nRefund me, please\n"Where is\nmy order?"\n007\n'),
        ("in.txt", 'id\tSTATE\n1\tRefund me, please\nid\tSTATE\n2\t"Where is\nmy order?"\n3\t007\n'),
        ("in.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ITEMS))),
        ("in.json", "\n".join(map(json.dumps, ITEMS))),
        ("in.jsonl", json.dumps(ITEMS, indent=2)),
        ("in.XLSX", workbook(["Tickets"], [], [None, "id", "State"], *([None, *item.values()] for item in ITEMS))),
    ],
    ids=range(12),
)
def test_every_way_of_saving_gives_the_same_states(load, name, content):
    assert states(load(content, name)) == STATES


def test_rows_above_the_header_are_not_left_out_in_silence(load):
    assert load("Tickets\n\n" + CSV).notes == [
        "Row 3 of in.csv is read as the header, and what is above it is left out."
    ]


@pytest.mark.parametrize("rest", [[], ["thanks"], ["a, b, c", "well, hello", "thanks"]])
def test_a_line_of_a_one_column_file_is_not_taken_for_the_header(load, rest):
    lines = ["hello", "call, text, or email", *rest]
    assert states(load("\n".join(["text", *lines]), columns=["text"])) == lines


@pytest.mark.parametrize(
    ("separator", "texts"),
    [
        ("\t", ['"It broke', "fine", 'a screen of 27"', "last"]),
        ("\t", ['"never closed', '"nor this', '"Great" service', '5" nail']),
        (",", ['"Great" service', '"A" or "B"', 'a 5" nail']),
    ],
)
def test_quotation_marks_that_are_text_stay_text(load, separator, texts):
    content = "".join(f"{number or 'id'}{separator}{text}\n" for number, text in enumerate(["state", *texts]))
    assert states(load(content)) == texts


@pytest.mark.parametrize(
    "content",
    [
        'id,state\n1,"It broke\n2,fine\n3,27"\n4,last\n',
        'id,state,note\n1,"It broke\n2,fine\n3,27"\n4,last,n\n',
        'state\n"It broke\nfine\n27"\nlast\n',
        'id\tstate\n1\t"Error\n\tat a\n\tat b"\n2\tlast\n',
    ],
)
def test_a_quoted_cell_whose_lines_could_be_rows_is_pointed_out(load, content):
    backlog = load(content)
    assert len(states(backlog)) == 2 and "In row 2, 3 lines are read as one quoted cell" in backlog.notes[0]


def test_tsv_rows_that_leave_their_last_column_off_are_not_swallowed_by_a_quotation_mark(load):
    backlog = load('id\tstate\tnote\n1\t"broken\n2\tb\n3\tscreen 27"\n4\tok\tn\n')
    assert states(backlog) == ['"broken', "b", 'screen 27"', "ok"] and "rows of their own" in backlog.notes[0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [("n;state\n1;a", True), ("n;state\n1.50;a", False), ("n\tstate\n1,5\ta", True), ('n,state\n"1,5",a', False)],
)
def test_the_decimal_mark_is_the_inputs(load, content, expected):
    assert load(content).has_decimal_commas == expected


def test_several_columns_make_an_object(load):
    backlog = load("id,Subject,Body text\n1,Late,Where is it?\n2,Thanks,\n", columns=("subject", "body_text"))
    assert states(backlog) == [{"subject": "Late", "body_text": "Where is it?"}, {"subject": "Thanks", "body_text": ""}]


def test_a_json_state_keeps_its_order_and_digits(load):
    backlog = load('[{"state": {"z": 1.10, "a": 12345678901234567890}}]', "in.json")
    assert [request.state for _, request in backlog.never_asked()] == [b'{"z":1.10,"a":12345678901234567890}']


@pytest.mark.parametrize(
    "layout", [json.dumps, lambda items: "\n".join(map(json.dumps, items))], ids=["array", "lines"]
)
def test_json_is_read_whole_wherever_its_chunks_end(load, layout):
    many = [f'{number} é"]}},\u2028{"x" * 997}' for number in range(700)]
    assert states(load(layout([{"state": state} for state in many]), "in.json")) == many


def test_a_workbook_gives_what_its_cells_show(load):
    made = workbook(["Read me"])
    for name in ("Tickets", "Old"):
        sheet = made.create_sheet(name)
        for row in (["state"], [42], [date(2026, 3, 1)], [True]):
            sheet.append(row)
        sheet["A2"].number_format = "00000"
    backlog = load(made, "in.xlsx")
    assert states(backlog) == ["00042", "2026-03-01", "true"]
    assert backlog.notes == ["Only the sheet 'Tickets' is read, and not 'Old'."]


def test_an_emoji_that_a_workbook_spells_in_two_halves_is_read(load):
    assert states(load(edited_workbook(b"Thanks", b"Thanks _xD83D__xDE00_ _xD83D_"), "in.xlsx")) == ["Thanks 😀 \ufffd"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"gray125", b"no such"),
        (b"<fill>", b"<fill/><fill>"),
        (b"<v>7", b"<v>x"),
        (b"</sheetData>", b""),
        (b"sheet.main", b"x"),
    ],
)
def test_a_workbook_that_is_damaged_inside_is_refused(load, old, new):
    with pytest.raises(GatewayError, match="save it again"):
        load(edited_workbook(old, new), "in.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("in.csv", "id,state\n1,a\n2,\n3,b\n", "Row 3 has no state"),
        ("in.csv", "id,state\n1,a\n2,well, hello\n3,b\n", "Row 3 has more cells than the header"),
        ("in.csv", "id,state,notes\n1,a,\n2,well, hello,\n3,b,\n", "Row 3 has more cells than the header"),
        ("in.csv", "id,state,notes\n1,a,,\n2,well, hello,,\n3,b,,\n", "Row 3 has more cells than the header"),
        ("in.csv", 'id,state,notes\n1,a,\n2,"Well, then" she said\n3,b,\n', "Row 3 has a quotation mark out of place"),
        ("in.csv", "id,state\n1,a\n2,#N/A\n3,b\n", "the spreadsheet's error #N/A"),
        ("in.csv", "id;state\n1;a\n2;#BEZUG!\n3;b\n", "the spreadsheet's error #BEZUG!"),
        ("in.xlsx", workbook(["state"], ["a"], ["#DIV/0!"], ["b"]), "the spreadsheet's error #DIV/0!"),
        ("in.jsonl", '{"state": "a"}\n{"state": "cut\n{"state": "b"}', "Line 2 cannot be read"),
        ("in.json", '[{"state": "a"}, {"text": "c"}, {"state": "b"}]', "Item 2 has no state"),
        ("in.json", '[{"state": "a"}, {"state": "\\ud800"}, {"state": "b"}]', "Item 2 cannot be read"),
    ],
)
def test_a_bad_row_has_its_error_and_the_rest_go_on(load, name, content, said):
    backlog = load(content, name)
    assert states(backlog) == ["a", "b"]
    first, bad, last = (outcome.error for _, outcome in results(backlog))
    assert first is last is None and said in bad


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("in.csv", "", "it is empty"),
        ("in.csv", "id,state\n", "it has no row to decide"),
        ("in.csv", "id,state,notes\n1,well, hello,\n", "Row 2 has more cells than the header"),
        ("in.csv", "id;text\n1;a\n", "it needs a `state` column, and has only 'id', 'text'"),
        ("in.csv", "State,STATE\na,b\n", "more than one column could be 'state'"),
        ("in.csv", 'id,state\n1,"never closed\n2,b\n', "row 2 has a quotation mark out of place"),
        ("in.csv", "state\na\ncafé\n".encode("cp1252"), "line 3 is not UTF-8"),
        ("in.csv", CSV.encode("utf-16"), "line 1 is not UTF-8"),
        ("in.xlsx", STRICT, "saved as Strict Open XML"),
        ("in.tsv", 'id\tstate\tnotes\n1\t"open\t\nshort\n', "row 2 has a quotation mark out of place"),
        ("in.xlsx", CSV, "not an xlsx workbook"),
        ("in.json", '[{"state": "a"}, {"state": "b"', "item 2 of the JSON array is not valid JSON"),
        ("in.json", '[{"state": "a"}]\n[{"state": "b"}]', "there is more after its JSON array"),
        ("in.json", '[{"state": "a"},]', "a comma after the last item"),
        ("in.json", json.dumps({"rows": ITEMS}, indent=2), "a JSON object that spans lines"),
        ("in.json", '{"rows": [{"state": "a"}]}', "it needs a `state` column, and has only 'rows'"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_by_its_cause(load, name, content, said):
    with pytest.raises(GatewayError, match=f"{name}: .*{said}"):
        load(content, name)


TEXTS = ["007", "two\nlines", "é 注文", "=1+1", "@SUM(A1)", "+44 20", "-3.20", "#N/A"]


def test_in_a_csv_file_no_text_becomes_a_formula(tmp_path):
    write_table(tmp_path / "out.csv", ["=head", "b"], [[text, 0.5] for text in TEXTS], ";")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf'=head;b\r\n")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        written = [row[0] for row in csv.reader(file, delimiter=";")][1:]
    assert written == ["007", "two\nlines", "é 注文", "'=1+1", "'@SUM(A1)", "'+44 20", "-3.20", "#N/A"]


def test_in_a_csv_file_a_signed_number_gains_no_apostrophe(tmp_path):
    numbers, formulas = ["-5%", "+2,5 %", "-$1,200.50", "-1 200,50 €", "-1e-05", "-.5"], ["-5+A1", "-1-1", "+1+1"]
    write_table(tmp_path / "out.tsv", ["a"], [[text] for text in numbers + formulas], None)
    assert (tmp_path / "out.tsv").read_text().splitlines()[1:] == numbers + [f"'{text}" for text in formulas]


def test_in_a_workbook_text_stays_text_and_values_keep_their_type(tmp_path, load):
    texts = [*TEXTS, "bell\x07", "_x0041_"]
    write_table(tmp_path / "out.xlsx", ["state", "b", "c"], [[text, 0.5, date(2026, 3, 1)] for text in texts], None)
    rows = [*load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2)]
    assert {"".join(cell.data_type for cell in row) for row in rows} == {"snd"}
    assert states(load((tmp_path / "out.xlsx").read_bytes(), "in.xlsx")) == texts
