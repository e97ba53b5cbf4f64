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
