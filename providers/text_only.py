"""Fitting questions to hosts that take only text, or fewer options than TypeSafe does."""

from providers.questions import (
    Box,
    Choice,
    Content,
    Question,
    Request,
    Score,
    YesNo,
    YesNoCriteria,
    as_text,
    outcome_count,
)


def question_as_text(question: Question) -> Question:
    """The same question with all its content as strings, and with instructions, which such hosts require."""
    instructions = instructions_as_text(question)
    match question:
        case YesNo(criteria=None):
            return YesNo(instructions)
        case YesNo(criteria=YesNoCriteria(true=true, false=false)):
            return YesNo(instructions, YesNoCriteria(_optional_text(true), _optional_text(false)))
        case Choice(criteria=options):
            described: dict[str, Content | None] = {name: _optional_text(text) for name, text in options.items()}
            return Choice(instructions=instructions, criteria=described)
        case Score(criteria=levels):
            return Score(instructions=instructions, criteria=[as_text(level) for level in levels])
    return Box(instructions)


def instructions_as_text(question: Question) -> str:
    if question.instructions:
        return as_text(question.instructions)
    return "Is this true of the input?" if isinstance(question, YesNo) else "Which fits the input best?"


def instructions_with_criteria(question: Question) -> str:
    """For a host that has no field for what a yes and a no mean."""
    lines = [instructions_as_text(question)]
    if isinstance(question, YesNo) and question.criteria:
        sides = {"Yes": question.criteria.true, "No": question.criteria.false}
        lines += [f"{side}: {as_text(description)}" for side, description in sides.items() if description is not None]
    return "\n".join(lines)


def beyond_limits(request: Request, min_options: int, max_options: int, max_questions: int | None) -> str | None:
    if max_questions is not None and len(request.questions) > max_questions:
        return f"more than {max_questions} questions"
    for question in request.questions.values():
        count = outcome_count(question)
        if count is not None and count < min_options:
            return f"fewer than {min_options} options or levels"
        if isinstance(question, Choice) and len(question.criteria) > max_options:
            return f"more than {max_options} options"
    return None


def _optional_text(content: Content | None) -> str | None:
    return None if content is None else as_text(content)
