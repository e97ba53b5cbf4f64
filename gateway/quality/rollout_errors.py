"""Each side's audited error, and the verdict on the two."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from gateway.domain.records import Variant
from gateway.quality.audits import Audit, InForce, audits_of, counted_answers, rule_for
from gateway.quality.comparison import Counts, is_shown_commoner
from gateway.quality.intervals import RISK
from gateway.store.reading.search import shadow_ids
from gateway.store.rows.audited_answers import AuditedAnswer, audited_answers
from gateway.store.rows.row import time_of
from gateway.store.tables import DAY_US, decisions
from gateway.workspaces.rollouts import RolloutName

Verdict = Literal["better", "worse", "unknown"]

SAMPLE = 1000  # the most decisions whose whole records are read for one figure


class _Child(msgspec.Struct):
    parent: str


class Errors(NamedTuple):
    """Each side's accepted answers that have a label that counts, by decision and question."""

    baseline: dict[tuple[str, str], bool]  # True if it is wrong
    candidate: dict[tuple[str, str], bool]
    is_paired: bool

    def verdict(self) -> Verdict:
        spans = self.spans()
        lead = _share_wrong(self.baseline) - _share_wrong(self.candidate)
        if lead < 0 and is_shown_commoner(spans, RISK / 2):
            return "worse"
        return "better" if lead > 0 and is_shown_commoner(map(Counts.swapped, spans), RISK / 2) else "unknown"

    def spans(self, since_id: str = "") -> list[Counts]:
        """Decisions with a wrong answer, the candidate's first. One decision's answers tend to be wrong together."""
        shared = {question for _, question in self.baseline} & {question for _, question in self.candidate}
        ours, theirs = (_by_decision(side, shared, since_id) for side in (self.candidate, self.baseline))
        if self.is_paired:  # were the sides equal, a decision on which they differ would favour either alike
            differing = Counter(wrong for name, wrong in ours.items() if theirs.get(name, wrong) != wrong)
            return [Counts(differing[True], differing.total(), differing[False], differing.total())]
        days: dict[int, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
        for place, side in enumerate((ours, theirs)):
            for decision_id, wrong in side.items():
                days[time_of(decision_id) // DAY_US][place].append(wrong)
        return [Counts(sum(first), len(first), sum(second), len(second)) for first, second in days.values()]


def rollout_errors(connection: Connection, config: InForce, workspace: str, name: RolloutName) -> Errors:
    def audits(label: str) -> list[Audit]:
        questions = config.schemas[label].questions.questions if label in config.schemas else ()
        return [audit for question in questions for audit in audits_of(connection, config, workspace, label, question)]

    baseline = audits(name.baseline)
    if name.mode == "shadow":
        return _paired_errors(connection, config, workspace, name, baseline)
    candidate = baseline if name.candidate == name.baseline else audits(name.candidate)
    until_proven = _thresholds_in_use(baseline, name) if any(audit.is_automatic for audit in candidate) else {}
    theirs = _side(candidate, name, "candidate", until_proven)
    return Errors(_side(baseline, name, "baseline"), theirs, is_paired=False)


def _thresholds_in_use(baseline: Iterable[Audit], name: RolloutName) -> dict[str, float]:
    """By question, that of the model which gave the baseline's latest first answer."""
    first_of_baseline = name.identity, "baseline", False
    given = [
        (answer.decision_id, audit.stream.question, audit.rule.threshold)
        for audit in baseline
        for answer in audit.answers
        if (answer.rollout, answer.variant, answer.is_second) == first_of_baseline
    ]
    return {question: threshold for _, question, threshold in sorted(given) if threshold is not None}


def _side(
    audits: Iterable[Audit], name: RolloutName, variant: Variant, until_proven: Mapping[str, float] = {}
) -> dict[tuple[str, str], bool]:
    """A bad candidate never proves a threshold and so has no accepted answers: `until_proven` stands in for one."""
    found: list[tuple[str, AuditedAnswer]] = []
    for audit in audits:
        own = [answer for answer in audit.answers if (answer.rollout, answer.variant) == (name.identity, variant)]
        if name.mode == "shadow":  # which is never escalated
            own = [answer for answer in own if not answer.is_second]
        question, rule = audit.stream.question, audit.rule
        if rule.threshold == math.inf:
            rule = rule._replace(threshold=until_proven.get(question, math.inf))
        found += [(question, answer) for answer in counted_answers(own, rule)]
    found.sort(key=lambda pair: not pair[1].is_second)  # a first answer that is accepted is the one that stands
    return {(answer.decision_id, question): bool(answer.is_wrong) for question, answer in found}


def _paired_errors(
    connection: Connection, config: InForce, workspace: str, name: RolloutName, audits: list[Audit]
) -> Errors:
    """On the decisions that both sides answered. A shadow has its parent's labels."""
    labelled = {
        (answer.decision_id, audit.stream.question): (answer, audit.rule)
        for audit in audits
        for answer in audit.answers
        if answer.rollout == name.identity and answer.is_wrong is not None and not answer.is_second
    }
    parents = sorted({decision_id for decision_id, _ in labelled})[-SAMPLE:]
    shadows = select(decisions.c.record).where(decisions.c.id.in_(shadow_ids(connection, workspace, parents)))
    schema, answered, candidate = config.schemas.get(name.candidate), set(), {}
    for record in connection.scalars(shadows.where(decisions.c.rollout == name.identity)):
        parent = msgspec.json.decode(record, type=_Child).parent
        for question, (answer, *_) in audited_answers(record, None).items():
            if (parent, question) in labelled:
                answered.add((parent, question))
                theirs, their_rule = labelled[parent, question]
                answer.label, rule = theirs.label, rule_for(None, schema, question, None)
                if schema and question in schema.automatic:  # a shadow is never drawn, so it has learnt no threshold
                    rule = rule._replace(threshold=their_rule.threshold)
                if rule.accepts(answer):
                    candidate[parent, question] = bool(answer.is_wrong)
    baseline = {key: wrong for key, wrong in _side(audits, name, "baseline").items() if key in answered}
    return Errors(baseline, candidate, is_paired=True)


def _by_decision(side: dict[tuple[str, str], bool], questions: set[str], since_id: str) -> dict[str, bool]:
    wrong: dict[str, bool] = defaultdict(bool)
    for (decision_id, question), is_wrong in side.items():
        if question in questions and decision_id >= since_id:
            wrong[decision_id] |= is_wrong
    return wrong


def _share_wrong(side: dict[tuple[str, str], bool]) -> float:
    return sum(side.values()) / max(1, len(side))
