"""The part of a report that shows what one model got wrong on one question."""

from collections import Counter

from gateway.domain.labels import Label, label_text
from gateway.evals.report.markup import escaped, html_row, html_table
from gateway.evals.report.tables import Summary, state_excerpt
from gateway.quality.confusions import IsAccepted, confusion_of, mistakes_by_kind, option_errors
from gateway.quality.evidence import LabelledAnswer

_MAX_LABELS = 12
_MAX_MISTAKES = 15
_EXAMPLES = 3


def mistakes_section(answers: list[LabelledAnswer], is_accepted: IsAccepted) -> str:
    parts = {
        "Confusions": _confusions(answers, is_accepted),
        "Error by option": _options(answers, is_accepted),
        "Confusion matrix": _matrix(answers),
        "Confidently wrong": _surest(answers),
    }
    return "".join(f"<h3>{heading}</h3>{part}" for heading, part in parts.items())


def _confusions(answers: list[LabelledAnswer], is_accepted: IsAccepted) -> str:
    rows: list[tuple[object, ...]] = []
    for mistakes in mistakes_by_kind(answers):
        confusion = confusion_of(mistakes, is_accepted)
        examples = (f"{mistake.source}: {state_excerpt(mistake.state, 120)}" for mistake in mistakes[:_EXAMPLES])
        rows.append((confusion.label, confusion.answer, confusion.count, confusion.confident, "\n".join(examples)))
    return html_table(Summary(("right", "given", "cases", "accepted", "examples"), rows))


def _options(answers: list[LabelledAnswer], is_accepted: IsAccepted) -> str:
    headings = ("option", "given", "wrong", "accepted", "accepted and wrong")
    return html_table(Summary(headings, [*option_errors(answers, is_accepted)]))


def _matrix(answers: list[LabelledAnswer]) -> str:
    """Options beyond the most confused share a last row and column, so that every error is in some cell."""
    confused: Counter[str] = Counter()
    for answer in answers:
        confused.update(dict.fromkeys((label_text(answer.gold), label_text(answer.given)), int(not answer.right)))
    shown = sorted(label for label, _ in confused.most_common(_MAX_LABELS))
    others = len(confused) - len(shown)
    headings = [*shown, f"{others} more"] if others else shown

    def place(label: Label) -> int:
        return shown.index(label_text(label)) if label_text(label) in shown else len(shown)

    counted = (answer for answer in answers if not answer.right or place(answer.gold) < len(shown))
    counts = Counter((place(answer.gold), place(answer.given)) for answer in counted)

    def cell(row: int, column: int) -> str:
        count = counts[row, column]
        kind, colour = ("right", "29 95 194") if row == column < len(shown) else ("wrong", "217 72 13")
        shade = 0.55 * (count / max(counts.values())) ** 0.5
        return f'<td class="{kind}" style="background: rgb({colour} / {shade:.2f})">{count or ""}</td>'

    rows = "".join(
        f"<tr><th>{escaped(heading)}</th>{''.join(cell(row, column) for column in range(len(headings)))}</tr>"
        for row, heading in enumerate(headings)
    )
    scope = "The last row and column count the errors of the less confused options." if others else ""
    return f'<table class="matrix">{html_row("th", ["right ↓ given →", *headings])}{rows}</table><small>{scope}</small>'


def _surest(answers: list[LabelledAnswer]) -> str:
    wrong = sorted((answer for answer in answers if not answer.right), key=lambda answer: -answer.certainty)
    rows: list[tuple[object, ...]] = [
        (answer.source, state_excerpt(answer.state, 300), answer.gold, answer.given, f"{answer.certainty:.2f}")
        for answer in wrong[:_MAX_MISTAKES]
    ]
    return html_table(Summary(("case", "state", "right", "given", "how sure"), rows))
