"""Files of labelled cases."""

import json

import pytest
from openpyxl import Workbook

from gateway.config import ConfigSource
from gateway.config.load import load_schemas_alone
from gateway.domain.errors import GatewayError
from gateway.evals.cases.cases import read_cases
from gateway.evals.cases.recorded import read_recorded
from tests.support.needs import ROOT

SCHEMAS, _ = load_schemas_alone(ConfigSource(None, ROOT / "config" / "schemas"), None)


def read(path, schema="next-step@1"):
    notes = []
    return [(json.loads(case.state), case.gold) for case in read_cases(path, SCHEMAS[schema], notes.append)], notes


def test_a_json_array_and_a_workbook_are_read(tmp_path):
    gold = {"topic": "bug", "tone.anger": 2, "tone.leaving": True}
    nested = {"topic": "bug", "tone": {"anger": 2, "leaving": True}}
    (tmp_path / "cases.json").write_text(json.dumps([{"state": "It broke", "gold": nested}], indent=2))
    workbook = Workbook()
    for row in (["Labelled tickets"], ["State", *gold], ["It broke", "Bug", 2.0, True]):
        workbook.active.append(row)
    workbook.save(tmp_path / "cases.xlsx")
    for name in ("cases.json", "cases.xlsx"):
        assert read(tmp_path / name, "triage@1")[0] == [("It broke", gold)]


def test_a_missing_column_is_named(tmp_path):
    (tmp_path / "cases.csv").write_text("state,step,urgnet\na,refund,true\n")
    ignored, missing = read(tmp_path / "cases.csv")[1]
    assert "'urgnet' is not a question" in ignored and "'urgent' has no column" in missing
    (tmp_path / "cases.csv").write_text("text,step\na,refund\n")
    with pytest.raises(GatewayError, match="needs a `state` column, and has only 'text', 'step'"):
        read(tmp_path / "cases.csv")


def test_a_routers_answers_are_each_listed_once(tmp_path):
    (tmp_path / "cases.csv").write_text("state,branch\na,sales\n")
    with pytest.raises(GatewayError, match=r"use one of billing, delivery, other\.$"):
        read(tmp_path / "cases.csv", "support-desk@1")


def test_a_null_label_is_no_label_even_where_an_option_is_named_none(tmp_path):
    questions = {"risk": {"type": "choice", "instructions": "Which?", "criteria": {"none": None, "fraud": None}}}
    case = {"state": "a", "questions": questions, "recorded": {"risk": {"choice": "fraud", "confidence": 0.9}}}
    path = tmp_path / "recorded.json"
    path.write_text(json.dumps([case | {"gold": {"risk": gold}} for gold in (None, "fraud")]))
    with pytest.raises(GatewayError, match="item 1: There is no right answer"):
        read_recorded(path)
    case["questions"] |= {"spam": {"type": "noul", "instructions": "Spam"}}
    path.write_text(json.dumps([case | {"gold": {"risk": "fraud", "spam": None}}]))
    assert [(answer.question, answer.right) for answer in read_recorded(path)] == [("risk", True)]
