"""Which answers a model gives in place of which, counted from labelled answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from gateway.domain.labels import Label
from gateway.quality.evidence import LabelledAnswer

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
