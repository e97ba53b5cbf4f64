"""Labelling the decisions of a queue, one after another.

Forms name questions and options by their numbers, since a browser may change names that hold quotes or line ends.
"""

from litestar import get, post
from litestar.params import FromPath
from litestar.response.base import ASGIResponse

from gateway.console.answers import values_of
from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.errors import malformed
from gateway.domain.labels import Label, allowed_labels
from gateway.domain.question_format import WrittenQuestion
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.store.labels import add_labels
from gateway.store.reading.queries import find_questions
from gateway.store.reading.review_queues import MAX_COUNTED, Queue, next_in_queue, waiting_audits

_CANNOT_TELL = "cannot-tell"


@get(f"{HOME}/review")
async def show_next(visit: CurrentVisit) -> ASGIResponse:
    """The decision shown is the one `at` a place in the queue, or the one `after` it, or `only` one from outside it.

    `questions` are those of the decision `after` that were just labelled, which Undo takes back.
    """
    is_unsure_queue = visit.parameter("queue") == "unsure"
    queue = Queue("unsure" if is_unsure_queue else "audit", visit.viewer.workspace, visit.parameter("schema"))
    named, after = visit.parameter("only") or visit.parameter("at"), visit.parameter("after")
    record = await (visit.decision(named) if named else visit.read(next_in_queue, queue, after))
    return await visit.page(
        "review.html",
        queue=queue,
        record=record,
        values=values_of(record) if record else {},
        ballots=_ballots(visit, record, queue) if record else [],
        saved=await visit.decision(after) if after and visit.parameter("questions") else None,
        waiting=await visit.read(waiting_audits, queue),
        max_counted=MAX_COUNTED,
        cannot_tell=_CANNOT_TELL,
        schema_labels=sorted(visit.schemas),
    )


@post(f"{HOME}/review/{{decision_id:str}}")
async def save_labels(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    record, form = await visit.decision(decision_id), await form_of(visit.request)
    questions = await visit.read(find_questions, record.fingerprint)
    names = {number: name for number, name in _numbered(record).items() if number in form}
    labels = {name: _label(name, form[number], questions) for number, name in names.items() if questions}
    await visit.write(add_labels, visit.viewer.workspace, record.id, labels, visit.viewer.name)
    if visit.parameter("only"):
        return visit.redirect(f"/decisions/{record.id}")
    return _back_to_queue(visit, after=record.id, questions="-".join(names))


def _numbered(record: DecisionRecord) -> dict[str, str]:
    return {str(number): name for number, name in enumerate(record.questions or ())}


def _ballots(visit: Visit, record: DecisionRecord, queue: Queue) -> list[tuple[str, str, WrittenQuestion]]:
    """The questions that wait for a label, or all of them if none does. A drawn decision needs every label."""
    questions = record.questions or {}
    answered = [(number, name, questions[name]) for number, name in _numbered(record).items() if record.meta]
    if visit.parameter("only"):
        return answered
    wanted = record.unsure if queue.name == "unsure" and not record.audit else questions
    return [ballot for ballot in answered if ballot[1] in wanted and ballot[1] not in record.labels] or answered


def _label(name: str, choice: str, questions: QuestionSet) -> Label | None:
    labels = {str(number): label for number, label in enumerate(allowed_labels(name, questions))}
    if choice != _CANNOT_TELL and choice not in labels:
        raise malformed("That is not one of the question's options: load the page again.")
    return labels.get(choice)


def _back_to_queue(visit: Visit, **place: str) -> ASGIResponse:
    return visit.redirect("/review", queue=visit.parameter("queue"), schema=visit.parameter("schema"), **place)


HANDLERS = (show_next, save_labels)
