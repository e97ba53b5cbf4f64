import json
import random

import pytest

from gateway.evals.paired import FEWEST_TO_WIN, gain_interval, paired_test
from tests.support.upstream import Says


@pytest.mark.parametrize(
    ("fixed", "broken", "p_value"), [(0, 0, 1), (5, 0, 0.0625), (6, 0, 0.03125), (16, 6, 0.052479), (3, 12, 0.035156)]
)
def test_the_p_value_is_the_exact_binomial_one(fixed, broken, p_value):
    paired = paired_test([1] * fixed + [-1] * broken + [0] * 50)
    assert paired.p_value == pytest.approx(p_value, abs=1e-6) and paired.is_win == (fixed == FEWEST_TO_WIN)


@pytest.mark.parametrize(("states", "fixes", "breaks"), [(30, 0.3, 0.05), (200, 0.05, 0.05), (200, 0.1, 0)])
def test_the_interval_of_the_gain_covers_the_truth(states, fixes, breaks):
    chance, covered = random.Random(states), 0
    for _ in range(1000):
        gains = chance.choices([1, -1, 0], [fixes, breaks, 1 - fixes - breaks], k=states)
        low, high = gain_interval(paired_test(gains), states)
        covered += low <= fixes - breaks <= high
    assert covered >= 935


def test_against_counts_each_state_once_and_no_failed_call(site, upstream):
    version_2 = "questions:\n  step: {type: choice, instructions: Next?, options: [answer, lookup, refund, human]}\n"
    (site.schemas / "next-step.v2.yaml").write_text(version_2)  # with no option named, the first is given
    upstream.choose = lambda call: Says(501) if "fails" in call.text and "Next?" not in call.text else None
    rows = [(f"hours {number}", "answer") for number in range(9)] + [("money back", "refund"), ("fails", "answer")]
    lines = [{"state": state, "gold": {"step": gold}} for state, gold in rows + [rows[0]] * 5]

    def run(lines, *flags):
        (site.folder / "cases.json").write_text(json.dumps(lines))
        return site.configure().run(
            "eval", "next-step@2", site.folder / "cases.json", "--against", "next-step@1", *flags
        )

    assert run(lines, "--json").json()["paired"] == {"fixed": 9, "broken": 1, "pValue": 22 / 1024}
    picked = run([line | {"random": False} for line in lines]).stdout
    assert "9 fixed and 1 broken.\n" in picked and "not a random sample" in picked and "% to " not in picked


def test_the_verdict_is_in_plain_words():
    assert str(paired_test([1] * 9 + [-1])) == "9 fixed and 1 broken: better, by more than chance (p = 0.021)."
    assert "worse, by more" in str(paired_test([-1] * 7)) and "may be chance" in str(paired_test([1, 1, -1]))
