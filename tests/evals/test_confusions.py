import random
import re

import pytest

from gateway.evals.report.page import calibration_page
from gateway.quality.calibration import Sample, calibrate
from gateway.quality.evidence import LabelledAnswer


def answers_among(options, chance):
    found = []
    for row in range(500):
        gold = f"option {chance.randrange(options)}"
        given = gold if chance.random() < 0.75 else f"option {chance.randrange(options)}"
        case = {"state": b'"text"', "state_id": b"%d" % row, "source": f"row {row}", "certainty": chance.random()}
        found.append(LabelledAnswer(question="intent", model="m", gold=gold, given=given, **case))
    return found


@pytest.mark.parametrize("options", [2, 12, 13, 77, 255])
def test_the_matrix_counts_every_error_for_any_number_of_options(options):
    answers = answers_among(options, random.Random(options))
    page = calibration_page("", calibrate(Sample(answers=answers, is_random=True), {}, router=False), answers)
    counted = sum(map(int, re.findall(r'<td class="wrong"[^>]*>(\d+)<', page)))
    assert counted == sum(not answer.right for answer in answers) > 0


def test_eval_ranks_the_confusions_and_marks_the_accepted_ones(site):
    rows = ["refund 1,human", "refund 2,human", "unclear,human", "lookup,answer", "answer,answer"]
    (site.folder / "cases.csv").write_text("\n".join(["state,step", *rows]))
    result = (
        site.configure()
        .run("eval", "next-step", site.folder / "cases.csv", "--json", "--report", site.folder / "r.html")
        .json()
    )
    found = [(it["label"], it["answer"], it["count"], it["confident"], it["examples"]) for it in result["confusions"]]
    assert found == [("human", "refund", 3, 2, ["row 2", "row 3", "row 4"]), ("answer", "lookup", 1, 1, ["row 5"])]
    page = (site.folder / "r.html").read_text()
    assert "<td>human</td><td>refund</td><td>3</td><td>2</td><td>row 2: refund 1\n" in page
    assert "<td>refund</td><td>3</td><td>3</td><td>2</td><td>2</td>" in page and "paired" not in result
