"""Whether one threshold keeps the error target, by tests that may be looked at after every label."""

import math
from bisect import bisect_left

# What the error may really be, as shares of the target. The proof bets on each equally.
_LOWER_ERRORS = (0.05, 0.3, 0.55, 0.75, 0.85)
_JUMP = 3  # the rise in the error, as a multiple of the target, that is noticed soonest
_JUMP_NOTICED_AFTER = 26  # labels, on average, unless that would take less evidence than this:
_LEAST_JUMP_EVIDENCE = 2.5
_ALARM_ENDS, _PROOF_ENDS = 0.3, 3  # as multiples of the limits that raise the alarm
_MOST_LABELS_FORESEEN = 20_000


class ThresholdTest:
    """It is given the labels on the answers that its threshold would accept.

    The proof is a likelihood ratio against the target. While the error is above the target, Ville's inequality says
    that it ever reaches 1 / risk with a chance of at most `risk`. A proof only speaks of the past, so two CUSUMs watch
    for a jump and for slow drift. They first raise an alarm, which passes if the next labels are good, and then end
    the proof, which starts again from nothing.
    """

    def __init__(self, target: float) -> None:
        self._target = target
        self._bets = [(math.log(share), math.log((1 - share * target) / (1 - target))) for share in _LOWER_ERRORS]
        jumped = min(_JUMP * target, (1 + target) / 2)
        if_wrong, if_right = math.log(jumped / target), math.log((1 - jumped) / (1 - target))
        per_label = jumped * if_wrong + (1 - jumped) * if_right
        jump_limit = max(_LEAST_JUMP_EVIDENCE, _JUMP_NOTICED_AFTER * per_label)
        drift_limit = 3 + 30 * target  # wrong answers beyond those that the target allows
        self._steps = {
            True: (if_wrong / jump_limit, (1 - target) / drift_limit),
            False: (if_right / jump_limit, -target / drift_limit),
        }
        self._has_failed = False
        self._start_again()

    def _start_again(self) -> None:
        self.labels = self.wrong = 0
        self.is_proven = self.is_alarmed = False
        self._jump = self._drift = 0.0  # each is 1 at its limit

    def add(self, wrong: bool, risk: float) -> bool:
        """Says whether its proof or its alarm may have changed."""
        self.labels += 1
        jump_step, drift_step = self._steps[wrong]
        jump, drift = self._jump + jump_step, self._drift + drift_step
        self._jump, self._drift = jump if jump > 0 else 0.0, drift if drift > 0 else 0.0
        if wrong:
            self.wrong += 1
            self.is_alarmed = self.is_alarmed or max(jump, drift) >= 1
            if max(jump, drift) >= _PROOF_ENDS:
                self._has_failed = True
                self._start_again()
            return True
        if self.is_alarmed and jump <= _ALARM_ENDS and drift <= _ALARM_ENDS:
            self.is_alarmed = False
            return True
        if not self.is_proven and self.is_promising and self._proves(self.wrong, self.labels, risk):
            self.is_proven = True
            return True
        return False

    @property
    def is_promising(self) -> bool:
        """Whether more labels like those so far would prove it in the end."""
        return self.wrong < 0.92 * self._target * self.labels

    def labels_to_prove(self, risk: float) -> int | None:
        if self._has_failed and not self.is_promising:  # its counts may be empty only because it has just failed
            return None
        error = self.wrong / self.labels if self.labels else 0.0
        totals = range(self.labels + 1, self.labels + _MOST_LABELS_FORESEEN)
        enough = bisect_left(totals, True, key=lambda total: self._proves(error * total, total, risk))
        return enough + 1 if enough < len(totals) else None

    def _proves(self, wrong: float, labels: int, risk: float) -> bool:
        logs = [wrong * if_wrong + (labels - wrong) * if_right for if_wrong, if_right in self._bets]
        needed = len(logs) / risk
        return max(logs) >= math.log(needed) or sum(map(math.exp, logs)) >= needed
