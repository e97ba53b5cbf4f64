"""Which answers a model gives in place of which, counted from labelled answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from gateway.domain.labels import Label
from gateway.quality.audits import Audit, InForce, as_labelled, audits_of
from gateway.quality.evidence import LabelledAnswer
from gateway.store.reading.audits import audited_questions

EXAMPLES = 5

IsAccepted = Callable[[LabelledAnswer], bool]


class Confusion(Struct, kw_only=True):
    """People said `label` where the model said `answer`. `confident` of those answers were accepted."""

    question: str
    label: Label
    answer: Label
    count: int
    confident: int
    examples: list[str]  # the surest first


class AuditedConfusion(Confusion, kw_only=True):
    """From the labels on decisions drawn for audit. `confident` goes by the threshold in force now."""

    workspace: str
    schema: str
    model: str
    connection: str | None  # set for a canary that tries another connection


class OptionError(NamedTuple):
    """How often one option was wrong when the model gave it, and when it was also accepted."""

    option: Label
    given: int
    wrong: int
    accepted: int
    accepted_wrong: int


def mistakes_by_kind(answers: Iterable[LabelledAnswer]) -> list[list[LabelledAnswer]]:
    """The wrong answers of each confusion. The commonest confusion comes first, and in each the surest answer."""
    kinds: dict[tuple[str, Label, Label], list[LabelledAnswer]] = defaultdict(list)
    for answer in sorted(answers, key=lambda answer: -answer.certainty):
        if not answer.right:
            kinds[answer.question, answer.gold, answer.given].append(answer)
    return sorted(kinds.values(), key=len, reverse=True)


def confusion_of(mistakes: list[LabelledAnswer], is_accepted: IsAccepted) -> Confusion:
    return Confusion(
        question=mistakes[0].question,
        label=mistakes[0].gold,
        answer=mistakes[0].given,
        count=len(mistakes),
        confident=sum(map(is_accepted, mistakes)),
        examples=[mistake.source for mistake in mistakes[:EXAMPLES]],
    )


def confusions(answers: Iterable[LabelledAnswer], is_accepted: IsAccepted) -> list[Confusion]:
    return [confusion_of(mistakes, is_accepted) for mistakes in mistakes_by_kind(answers)]


def option_errors(answers: list[LabelledAnswer], is_accepted: IsAccepted) -> list[OptionError]:
    """For one question's answers. The options with the most accepted errors come first."""
    given, accepted = Counter[Label](), Counter[Label]()
    wrong, accepted_wrong = Counter[Label](), Counter[Label]()
    for answer in answers:
        given[answer.given] += 1
        wrong[answer.given] += not answer.right
        accepted[answer.given] += is_accepted(answer)
        accepted_wrong[answer.given] += is_accepted(answer) and not answer.right
    found = (
        OptionError(option, given[option], wrong[option], accepted[option], accepted_wrong[option]) for option in given
    )
    return sorted(found, key=lambda error: (-error.accepted_wrong, -error.wrong))


class AuditedMistakes:
    """What an audit's labels show. Corrected labels are among them, as no guarantee rests on these counts."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._accepted = {answer.decision_id for answer in audit.answers if audit.rule.accepts(answer)}
        self._answers = [
            as_labelled(audit, answer, answer.latest_label.value)
            for answer in reversed(audit.answers)
            if answer.latest_label and answer.latest_label.value is not None
        ]

    def is_accepted(self, answer: LabelledAnswer) -> bool:
        return answer.source in self._accepted

    def wrong(self) -> list[LabelledAnswer]:
        """Newest first."""
        return [answer for answer in self._answers if not answer.right]

    def confusions(self) -> list[AuditedConfusion]:
        audit, stream = self._audit, self._audit.stream
        return [
            AuditedConfusion(
                **asdict(it),
                workspace=audit.workspace,
                schema=stream.schema,
                model=audit.model,
                connection=stream.canary,
            )
            for it in confusions(self._answers, self.is_accepted)
        ]

    def option_errors(self) -> list[OptionError]:
        return option_errors(self._answers, self.is_accepted)


def list_confusions(
    connection: Connection, config: InForce, workspace: str | None, schema: str | None
) -> list[AuditedConfusion]:
    """`schema` is one version, or a name that stands for all of them."""
    found = [
        confusion
        for owner, label, question in sorted(audited_questions(connection, workspace))
        if schema in (None, label, label.partition("@")[0])
        for audit in audits_of(connection, config, owner, label, question)
        for confusion in AuditedMistakes(audit).confusions()
    ]
    return sorted(found, key=lambda confusion: -confusion.count)
