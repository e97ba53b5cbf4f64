import json
import signal
from collections import Counter

import pytest

from tests.improve.scripted import CUES, GOOD, SCHEMA, Scene, described, state_of
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL
from tests.support.upstream import Says

GOOD_FILE = SCHEMA.replace("[general, billing, delivery]", "{general: Other, billing: An invoice, delivery: A parcel}")


@pytest.fixture
def scene(site, fallback):
    return Scene(site, fallback)


@pytest.fixture
def slow_scene(request):
    needs.slow("it runs the command on many cases")
    return request.getfixturevalue("scene")


def asked(scene):
    return Counter((json.dumps(call.body["questions"]), json.dumps(call.body["state"])) for call in scene.model.calls)


def test_bad_drafts_are_dropped_and_a_good_one_is_written(scene):
    def copying(shown):
        return described(billing=f"Such as: {shown['confusions'][0]['texts'][0].upper()}")

    drafts = described(invoices="An invoice"), copying, "Sure! Here is my draft.", {"desk": ["billing"]}, GOOD
    done = scene.improve(*drafts, flags=("--rounds", "9", "--report", scene.site.folder / "report.html"))
    assert done.code == 0, done.stderr
    for round_said in (
        "1: The draft was dropped because it renames",
        "2: The draft was dropped because it copies",
        "3: The draft was dropped because it is not valid",
        "4: The draft was dropped because it is not valid",
    ):
        assert round_said in done.stderr
    assert len(scene.writer.calls) == 5  # nothing was left to fix
    assert scene.written == SCHEMA.replace(
        " [general, billing, delivery]",
        "\n      general:\n      billing: It is about an invoice\n      delivery: It is about a parcel",
    )
    assert done.stderr.index("This may cost about $0.") < done.stderr.index("desk@1 on main")
    for text in (done.stdout, (scene.site.folder / "report.html").read_text()):
        for part in ("+      billing: It is", "and 0 broken: better", "to 100.0%", "95% interval", "1,000 decisions"):
            assert part in text
        assert "could be automated goes from 0% to 100%" in text and "visitor number" not in text


def test_the_writer_sees_no_email_address_although_the_workspace_redacts_nothing(slow_scene):
    slow_scene.write_cases([line | {"state": f"{line['state']} ann@example.com"} for line in slow_scene.lines])
    assert slow_scene.improve(GOOD).code == 0
    shown = "".join(call.text for call in slow_scene.writer.calls)
    assert "<EMAIL_1>" in shown and "ann@" not in shown


def test_the_writer_sees_no_held_out_state_and_no_personal_data(scene):
    scene.write_cases([line | {"state": f"{line['state']} ann@example.com"} for line in scene.lines] * 2)
    scene.configure(redact={"kinds": ["email"]})
    assert scene.improve(described(billing="An invoice"), GOOD, flags=()).code == 0
    first_draft = {call.body["state"] for call in scene.model.calls if "An invoice" in call.text}
    held_out = {call.body["state"] for call in scene.model.calls} - first_draft
    shown = "".join(call.text for call in scene.writer.calls)
    assert len(held_out) > 30 and not any(state in shown for state in held_out)
    assert any(state in shown for state in first_draft) and "ann@" not in shown
    assert all("visitor" not in call.body["messages"][0]["content"] for call in scene.writer.calls)
    assert set(asked(scene).values()) == {1}


def test_its_calls_are_recorded_and_its_next_step_works(slow_scene):
    scene, site = slow_scene, slow_scene.site
    assert "  desk: {mode: shadow, share: 0.1, version: 2}" in scene.improve(GOOD).stdout
    recorded = site.run("decisions", "--json", "--limit", "500").json()["items"]
    assert Counter(it["connection"] for it in recorded) == {"main": len(scene.model.calls), "writer": 1}
    assert {it["purpose"] for it in recorded} == {"eval"} and all(it["costUsd"] for it in recorded)
    assert site.start().decide(state_of(1, "parcel"), "desk").json()["value"] == {"desk": "general"}
    scene.configure(rollouts={"desk": {"mode": "shadow", "share": 0.1, "version": 2}})
    assert site.run("check").code == 0


@pytest.mark.parametrize(
    ("schema", "golds", "draft", "line"),
    [
        (
            "questions:\n  late: {type: yesNo, instructions: Late}\n",
            [{"late": False}, {"late": False}, {"late": True}],
            {"late": {"instructions": "A parcel is late", "descriptions": {"true": "It is", "false": ""}}},
            "instructions: A parcel is late",
        ),
        (
            "questions:\n  work.size:\n    type: score\n    instructions: Size?\n    levels: {9: L, 1: S, 5: M}\n",
            [{"work.size": 1}, {"work.size": 5}, {"work.size": 9}],
            {"work.size": {"descriptions": {"5": "An invoice", "9": "A parcel"}}},
            "levels: {9: A parcel, 1: S, 5: An invoice}",
        ),
        (
            "branches:\n  general: Other\n  billing: Money\n  delivery: Post\ndefault: general\n",
            [{"branch": desk} for desk in CUES],
            {"branch": GOOD["desk"]},
            "  delivery: It is about a parcel\ndefault: general",
        ),
    ],
)
def test_each_kind_of_question_can_be_reworded(slow_scene, schema, golds, draft, line):
    slow_scene.prepare(schema, golds, [*CUES.values()])
    done = slow_scene.improve(draft)
    assert done.code == 0 and line in slow_scene.written, done.stderr


def test_a_persons_draft_is_written_as_it_is_only_if_it_wins(slow_scene):
    scene = slow_scene
    no_better = scene.try_draft(SCHEMA.replace("Which desk?", "Which team?"))
    assert (no_better.code, scene.written) == (1, None) and "0 fixed and 0 broken" in no_better.stdout
    assert (scene.try_draft(GOOD_FILE).code, scene.written, scene.writer.calls) == (0, GOOD_FILE, [])
    assert "also changes which answers" in scene.try_draft(f"{GOOD_FILE}max_error: 0.5\n").stdout


@pytest.mark.parametrize(
    ("draft", "said"),
    [
        (GOOD_FILE.replace("billing", "money"), "it changes more than wording"),
        (GOOD_FILE.replace("A parcel", state_of(2, "parcel")), "copies text from a case: reword 'parcel trouble"),
        ("questions: [", "it is not valid"),
    ],
)
def test_a_persons_bad_draft_is_refused_before_anything_is_paid(slow_scene, draft, said):
    refused = slow_scene.try_draft(draft)
    assert (refused.code, slow_scene.model.calls) == (1, []) and said in refused.stderr


def test_a_file_that_cannot_be_reworded_is_refused_before_anything_is_paid(slow_scene):
    slow_scene.prepare(
        SCHEMA.replace("[general, billing, delivery]", "{1.1: A, 1.10: B}"), [{"desk": "1.1"}], ["hello"]
    )
    assert "put them in quotes" in slow_scene.improve().stderr and slow_scene.model.calls == []


def test_too_few_labels_are_told_how_many_would_do(slow_scene):
    scene = slow_scene
    lines = scene.lines
    scene.write_cases(lines[:12])
    assert "at least 40" in scene.improve().stderr and scene.model.calls == []
    scene.write_cases(lines[::3] + lines[1:6] + [{**lines[0], "state": f"hello {n}"} for n in range(40)])
    assert "It would take" in scene.improve().stderr and scene.writer.calls == []


@pytest.mark.parametrize("limit", ["--max-usd", "budget"])
def test_it_stops_at_a_limit_and_carries_on_without_paying_twice(slow_scene, limit):
    def run(usd):
        budget = {"usd": usd if limit == "budget" else 1000, "per": "day"}
        slow_scene.configure(DOLLAR_A_CALL | {"max_concurrency": 1 if limit == "budget" else 8}, budget=budget)
        return slow_scene.improve(flags=("--max-usd", str(usd if limit == "--max-usd" else 1000)))

    slow_scene.drafts.append(GOOD)
    for usd in (20, 100):
        stopped = run(usd)
        assert stopped.code == 1 and "resumes where it stopped" in stopped.stderr
        assert usd - 2 <= len(slow_scene.model.calls) <= usd
    assert "This run cost $180.0" in run(1000).stdout
    assert (set(asked(slow_scene).values()), len(slow_scene.writer.calls)) == ({1}, 1)


def test_an_interrupted_run_keeps_its_draft(slow_scene):
    scene = slow_scene
    scene.drafts, scene.model.delay = [GOOD], 0.1
    command = ("improve", "desk", scene.cases, "--writer", "writer")
    interrupted = scene.site.launch(*command, "--config", scene.site.config)
    eventually(lambda: len(scene.model.calls) > 95)
    interrupted.signal(signal.SIGINT)
    assert (interrupted.wait().code, scene.written) == (1, None)
    assert (scene.site.run(*command).code, set(asked(scene).values()), len(scene.writer.calls)) == (0, {1}, 1)


def test_a_writer_that_is_down_stops_the_run_and_loses_nothing(slow_scene):
    assert "The writer failed" in slow_scene.improve(Says(401)).stderr
    assert (slow_scene.improve(GOOD).code, set(asked(slow_scene).values())) == (0, {1})


def test_it_learns_from_audits(slow_scene):
    scene = slow_scene
    scene.configure(audit={"rate": 1})
    gateway = scene.site.start()
    for line in scene.lines:
        decided = gateway.decide(line["state"], "desk").json()["id"]
        gateway.post(f"/v1/decisions/{decided}/labels", json={"value": line["gold"]}).raise_for_status()
    scene.drafts.append(GOOD)
    done = scene.site.run("improve", "desk", "--audit", "--writer", "writer")
    assert done.code == 0 and "of 90 states are held out" in done.stderr, done.stderr
