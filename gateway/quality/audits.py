"""The evidence about a question, which every page, route, command and job reads from here.

It is the blind labels on answers that were drawn at random, and that the threshold in force now would accept.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Protocol

from sqlalchemy import Connection

from gateway.domain.labels import Label
from gateway.domain.schemas import Schema
from gateway.domain.standings import Standing, Stream
from gateway.quality.evidence import LabelledAnswer
from gateway.quality.intervals import share_interval
from gateway.quality.monitor import Monitor
from gateway.quality.replay import Replay, replay
from gateway.store.reading.audits import drawn_answers
from gateway.store.rows.audited_answers import AuditedAnswer
from gateway.workspaces.rollouts import RolloutName
from gateway.workspaces.workspace import Workspace

_HARMLESS_SKEW = 0.01  # in the share of the labels that are on unsure answers


class InForce(Protocol):
    """The parts of the config that say what is accepted."""

    @property
    def workspaces(self) -> Mapping[str, Workspace]: ...

    @property
    def schemas(self) -> Mapping[str, Schema]: ...


class Rule(NamedTuple):
    """Which answers are accepted. With no threshold, as for a schema that is gone, those that were at the time."""

    threshold: float | None = None
    second_threshold: float | None = None  # for answers from escalation, if it differs
    always_unsure: frozenset[str] = frozenset()

    def threshold_for(self, answer: AuditedAnswer) -> float | None:
        return self.second_threshold if answer.is_second and self.second_threshold is not None else self.threshold

    def accepts(self, answer: AuditedAnswer) -> bool:
        if answer.is_outdated:
            return False
        threshold = self.threshold_for(answer)
        if threshold is None:
            return answer.was_accepted
        return answer.certainty >= threshold and answer.value not in self.always_unsure


class Audit:
    """One stream's drawn answers, oldest first, and what their labels show."""

    def __init__(
        self, config: InForce, workspace: str, stream: Stream, answers: list[AuditedAnswer], standing: Standing | None
    ) -> None:
        self._config, self.workspace, self.stream, self.answers = config, workspace, stream, answers
        self.standing = standing
        self.schema = schema = config.schemas.get(stream.schema)
        self.target = schema.max_errors.get(stream.question) if schema else None
        self.is_automatic = schema is not None and stream.question in schema.automatic
        self.rule = rule_for(config.workspaces.get(workspace), schema, stream.question, standing)
        self.counted = counted_answers(answers, self.rule)
        self.monitor = Monitor(self.target)
        for answer in self.counted:
            self.monitor.add(bool(answer.is_wrong))

    def under(self, standing: Standing) -> "Audit":
        """The same answers, judged by another automatic threshold."""
        audit = Audit(self._config, self.workspace, self.stream, self.answers, standing)
        audit.replay = self.replay
        return audit

    @cached_property
    def replay(self) -> Replay:
        assert self.target is not None
        return replay(self.answers, self.target, self.rule.always_unsure)

    @property
    def model(self) -> str:
        """As its provider last spelt it."""
        return self.answers[-1].model if self.answers else self.stream.model

    @property
    def recent_counted(self) -> list[AuditedAnswer]:
        """Those that the status and the bounds go by."""
        return self.counted[len(self.counted) - self.monitor.recent()[1] :]

    @property
    def recent_from(self) -> str:
        """The id of the first decision in the window that every figure of the recent error shares."""
        recent = self.recent_counted
        return recent[0].decision_id if 0 < len(recent) < len(self.counted) else ""


def audits_of(connection: Connection, config: InForce, workspace: str, schema: str, question: str) -> list[Audit]:
    """One for each model. Answers from before the schema's questions were edited are left out."""
    own, pinned = config.workspaces.get(workspace), config.schemas.get(schema)

    found = drawn_answers(connection, workspace, schema, question)
    answers = [it for it in found if pinned is None or pinned.questions.fingerprint.startswith(it.fingerprint)]
    by_model: dict[str, list[AuditedAnswer]] = defaultdict(list)
    names = {model: own.model_name(model) if own else model for model in {answer.model for answer in answers}}
    for answer in answers:
        by_model[names[answer.model]].append(answer)
    streams = {
        Stream(schema, question, model, canary): its_answers
        for model, given in by_model.items()
        for canary, its_answers in _by_canary(given).items()
    }
    standings = own.standings if own else {}
    if pinned and question in pinned.automatic:
        _mark_outdated(streams, standings, pinned.always_unsure.get(question, frozenset()))
    return [
        Audit(config, workspace, stream, streams[stream], standings.get(stream._replace(canary=None)))
        for stream in sorted(streams, key=lambda it: (it.model, it.canary or ""))
    ]


def _mark_outdated(
    streams: Mapping[Stream, list[AuditedAnswer]], standings: Mapping[Stream, Standing], always_unsure: frozenset[str]
) -> None:
    """While the first model learns, the easy cases are escalated too, and would flatter the model that gets them."""
    now_accepted: set[str] = set()
    for stream, answers in streams.items():
        standing, apart = standings.get(stream._replace(canary=None)), stream.canary and standings.get(stream)
        if standing and standing.threshold is not None and not (apart and apart.status == "broken"):
            rule = Rule(standing.threshold, always_unsure=always_unsure)
            first = (it for it in answers if not it.is_second and it.certainty >= it.callers_threshold)
            now_accepted.update(it.decision_id for it in first if rule.accepts(it))
    for answer in chain.from_iterable(streams.values()):
        answer.is_outdated = answer.is_second and answer.decision_id in now_accepted


def _by_canary(answers: list[AuditedAnswer]) -> dict[str | None, list[AuditedAnswer]]:
    """A canary on another connection would be hidden among the same model's other answers, so it is judged apart.

    One that brings a new model or version has no others, and its labels go on counting once it is published.
    """
    beside_baseline = {answer.rollout for answer in answers if answer.variant == "baseline" and not answer.is_second}
    canaries: dict[str | None, str | None] = {None: None}
    found: dict[str | None, list[AuditedAnswer]] = defaultdict(list)
    for answer in answers:
        rollout = answer.rollout if answer.variant == "candidate" and not answer.is_second else None
        if rollout and rollout not in canaries:
            canaries[rollout] = RolloutName.of(rollout).connection if found or rollout in beside_baseline else None
        found[canaries[rollout]].append(answer)
    return found


def as_labelled(audit: Audit, answer: AuditedAnswer, label: Label) -> LabelledAnswer:
    """In the form that an eval's answers have, with no state."""
    return LabelledAnswer(
        question=audit.stream.question,
        model=answer.model,
        state=b"",
        state_id=answer.decision_id.encode(),
        source=answer.decision_id,
        gold=label,
        given=answer.value,
        certainty=answer.certainty,
    )


def counted_answers(answers: Sequence[AuditedAnswer], rule: Rule) -> list[AuditedAnswer]:
    """The labelled answers that stand for all those that the rule accepts."""
    accepted = [answer for answer in answers if rule.accepts(answer)]
    by_threshold: dict[float | None, tuple[list[AuditedAnswer], ...]] = defaultdict(lambda: ([], []))
    for answer in accepted:
        by_threshold[answer.threshold][answer.was_accepted].append(answer)
    surplus = {id(answer) for unsure, sure in by_threshold.values() for answer in _surplus(unsure, sure)}
    return [answer for answer in accepted if answer.is_wrong is not None and id(answer) not in surplus]


def _surplus(unsure: list[AuditedAnswer], sure: list[AuditedAnswer]) -> Iterable[AuditedAnswer]:
    """If unsure answers were labelled more or less often than the rest, that would tilt a lower threshold's error.

    So labels are left out, evenly over time, from the kind that has more than its share.
    """
    if not unsure or not sure:
        return ()
    kinds = [([answer for answer in kind if answer.is_wrong is not None], len(kind)) for kind in (unsure, sure)]
    (few, of_few), (many, of_many) = sorted(kinds, key=lambda kind: len(kind[0]) / kind[1])
    fair_share = of_few / (of_few + of_many)
    if share_interval(len(few), len(few) + len(many))[1] >= fair_share - _HARMLESS_SKEW:
        return ()
    kept = len(few) / of_few * of_many / len(many)
    return (answer for place, answer in enumerate(many) if int((place + 1) * kept) == int(place * kept))


def rule_for(workspace: Workspace | None, schema: Schema | None, question: str, standing: Standing | None) -> Rule:
    if schema is None:
        return Rule()
    escalation = workspace.escalation if workspace else None
    threshold, second = schema.thresholds.get(question), None
    if escalation and escalation.covers(schema):
        second = escalation.min_confidence
    if question in schema.automatic:
        # While nothing is accepted, the labels go on judging the threshold that failed.
        threshold = math.inf if standing is None or standing.last_threshold is None else standing.last_threshold
        second = max(threshold, second or 0)
    return Rule(threshold, second, schema.always_unsure.get(question, frozenset()))
