import json
import math
import random
from statistics import fmean

import pytest

from gateway.quality.calibration import rounded_up
from gateway.quality.thresholds import cuts, guaranteed
from tests.support import needs
from tests.support.site import connection

SPAM = {"spam": {"type": "noul", "instructions": "This is spam"}}


def recorded(site, rows):
    """Rows are a state, the recorded probability and the right answer."""
    path = site.folder / "recorded.jsonl"
    lines = [
        {"state": state, "questions": SPAM, "gold": {"spam": gold}, "recorded": {"spam": {"noul": probability}}}
        for state, probability, gold in rows
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    return site.launch("calibrate", "--recorded", path, "--json").wait().json()["results"][0]


@pytest.mark.parametrize(
    ("name", "accuracy", "ece", "threshold"),
    [("recorded_jev_choice_banking77", 0.782, 0.096, None), ("recorded_jev_noul_sms", 0.986, 0.058, 0.5)],
)
def test_the_published_figures_are_reproduced(site, name, accuracy, ece, threshold):
    path = needs.data(f"labelled/{name}.jsonl")
    report = site.launch("calibrate", "--recorded", path, "--max-error", "0.05", "--json").wait().json()
    assert (round(report["accuracy"], 3), round(report["ece"], 3)) == (accuracy, ece)
    assert report["results"][0]["threshold"] == threshold


@pytest.mark.parametrize(
    ("error_at", "size", "useful_share"),
    [
        (lambda certainty: 0.4 * (1 - certainty) ** 2, 2000, 0.45),  # 5% is reached at 61% of the traffic
        (lambda certainty: 0.6 * (1 - certainty) ** 4, 500, 0.4),
        (lambda certainty: 0.051, 2000, 0),  # every threshold is just too lax, so any offer is a violation
    ],
)
def test_the_guarantee_holds_in_simulation(error_at, size, useful_share):
    needs.slow("it calibrates a thousand times")
    chance, levels, draws = random.Random(6), [step / 100 for step in range(101)], 1000
    violations, shares = 0, []
    for _ in range(draws):
        sample = [(it, chance.random() >= error_at(it)) for it in chance.choices(levels, k=size)]
        threshold = guaranteed(cuts(sample), 0.05).threshold
        accepted = [it for it in levels if threshold is not None and it >= threshold]
        violations += bool(accepted) and fmean(map(error_at, accepted)) > 0.05
        shares.append(len(accepted) / len(levels))
    assert violations / draws <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / draws)
    assert fmean(shares) >= useful_share


def test_a_repeated_state_counts_as_often_as_it_comes(site):
    found = recorded(site, [(number, 0.99, True) for number in range(820)] + [("the same", 0.99, False)] * 180)
    assert (found["threshold"], found["errors"], found["cases"], found["distinctCases"]) == (None, 180, 1000, 821)


def test_a_sample_of_few_states_is_pointed_out(site):
    few = recorded(site, [(number % 10, 0.99, True) for number in range(500)])
    assert few["distinctCases"] == 10 and "The 500 cases have only 10 states" in few["verdict"]


def test_59_right_answers_are_the_fewest_that_show_5_percent(site):
    enough, too_few = (recorded(site, [(number, 0.99, True) for number in range(size)]) for size in (59, 58))
    assert enough["errorBound"] == pytest.approx(0.0495, abs=1e-4)
    assert (too_few["threshold"], too_few["moreLabelsCouldHelp"]) == (None, True)


def test_ties_stay_together_and_more_labels_may_be_no_use(site):
    tied = recorded(site, [(number, 1.0, number < 900) for number in range(1000)])
    assert (tied["threshold"], tied["accepted"], tied["moreLabelsCouldHelp"]) == (None, 1000, False)


def test_the_printed_threshold_does_in_the_gateway_what_it_promised(site):
    rows = [f"refund {number},refund" for number in range(200)] + [f"unclear {number},human" for number in range(50)]
    (site.folder / "cases.csv").write_text("\n".join(["state,step", *rows]))
    printed = site.configure().run("calibrate", "next-step", site.folder / "cases.csv").stdout
    assert "accepts 80% of cases" in printed
    assert printed.endswith("model: jev-1.14.0\nquestions:\n  step:\n    min_confidence: 0.21\n    max_error: 0.05\n")
    schema = site.schemas / "next-step.v1.yaml"
    tuned = schema.read_text().replace("questions:\n  step:\n", printed.partition("schema file:\n\n")[2])
    schema.write_text(tuned)
    gateway = site.start()
    assert ["step" in gateway.decide(it).json()["unsure"] for it in ("refund", "unclear")] == [False, True]


def test_feedback_gives_estimates_and_says_why(site, gateway):
    assert "no feedback" in site.run("calibrate", "next-step").stderr
    for state, right in (("refund", "refund"), ("lookup", "lookup"), ("unclear", "human")):
        gateway.post(f"/v1/decisions/{gateway.decide(state).json()['id']}/feedback", json={"value": {"step": right}})
    report = site.run("calibrate", "next-step", "--json").json()
    (finding,) = report["results"]
    assert (finding["threshold"], finding["errorBound"], report["guaranteed"]) == (0.21, None, False)
    assert "not a random sample" in report["note"] and report["schemaLines"] == {}
    (site.schemas / "next-step.v2.yaml").write_text("branches: [a, other]\ndefault: a\n")  # a draft, listed by nobody
    assert "too few to go by" in site.run("calibrate", "next-step").stdout


def test_feedback_on_unsure_answers_alone_says_nothing_of_accepted_ones(site, gateway):
    for number in range(5):
        path = f"/v1/decisions/{gateway.decide(f'unclear {number}').json()['id']}/feedback"
        gateway.post(path, json={"value": {"step": "human" if number else "refund"}})
    report = site.run("calibrate", "next-step", "--json").json()
    (finding,) = report["results"]
    assert (finding["threshold"], finding["moreLabelsCouldHelp"], report["schemaLines"]) == (None, True, {})
    assert finding["verdict"].startswith("No accepted answer has a label")
    assert "no feedback on next-step@1 since" in site.run("calibrate", "next-step", "--since", "2999-01-01").stderr


def test_a_case_that_two_connections_put_to_one_model_counts_once(site, upstream):
    (site.folder / "cases.csv").write_text("state,step\n" + "".join(f"refund {n},refund\n" for n in range(30)))
    site.configure({"one": connection(upstream), "two": connection(upstream)})
    (finding,) = site.run("calibrate", "next-step", site.folder / "cases.csv", "--json").json()["results"]
    assert (finding["cases"], finding["threshold"]) == (30, None)


@pytest.mark.parametrize(("bound", "shown"), [(0.05, "5%"), (0.04901, "5%"), (0.0441, "4.5%"), (0.00004, "0.004%")])
def test_a_bound_is_never_rounded_down(bound, shown):
    assert rounded_up(bound) == shown


@pytest.mark.parametrize(
    ("rate", "filters", "guaranteed"),
    [(1, ["--audit"], True), (1, ["--audit", "--no-unsure"], False), (0.000001, [], False)],
)
def test_exported_decisions_give_a_guarantee_only_if_they_were_drawn_at_random(site, rate, filters, guaranteed):
    gateway = site.serve(audit={"rate": rate}, record_state=True)
    gateway.post(f"/v1/decisions/{gateway.decide('refund').json()['id']}/labels", json={"value": {"step": "refund"}})
    exported = site.run("decisions", "--cases", *filters)
    (site.folder / "cases.jsonl").write_text(exported.stdout)
    report = site.run("calibrate", "next-step", site.folder / "cases.jsonl", "--json").json()
    assert (report["guaranteed"], report["results"][0]["errorBound"] is not None) == (guaranteed, guaranteed)
    assert ["not a random sample" in said for said in (exported.stderr, report["note"] or "")] == [not guaranteed] * 2
