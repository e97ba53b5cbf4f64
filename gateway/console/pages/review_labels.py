"""Labelling outside the queue, with the model's answer in sight: one decision, or the unsure ones in turn."""

from litestar import post
from litestar.params import FromPath
from litestar.response.base import ASGIResponse
from sqlalchemy import Connection

from gateway.console.answers import values_of
from gateway.console.ballots import ballots_for, labels_in
from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.store.labels import add_labels, labellable_questions
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window
from gateway.store.reading.queries import find_questions
from gateway.store.reading.search import search


async def show_labels(visit: Visit) -> ASGIResponse:
    """The decision that `only` names, or else the newest unsure one that is older than `after`."""
    require_records(visit)
    only, after = visit.parameter("only"), visit.parameter("after")
    record = await visit.decision(only) if only else await _next_unsure(visit, after)
    ballots = []
    if record and record.meta and (questions := await visit.read(_questions, record)):
        answers = {name: [value] for name, value in values_of(record).items()}
        ballots = ballots_for(questions, answers if only else record.unsure, answers, record.labels)
    saved = await visit.decision(after) if after and visit.parameter("saved") else None
    return await visit.page("review/labels.html", record=record, ballots=ballots, saved=saved)


@post(f"{HOME}/review/{{decision_id:str}}")
async def save_labels(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    require_records(visit)
    record, form = await visit.decision(decision_id), await form_of(visit.request)
    questions = await visit.read(_questions, record)
    # A label that is left as the form showed it keeps its author and stays blind, or keeps a colleague's later change.
    touched = {field: choice for field, choice in form.items() if choice != form.get(f"was-{field}")}
    if changed := questions and labels_in(touched, questions):
        await visit.write(add_labels, visit.viewer.workspace, record.id, changed, visit.viewer.name, blind=False)
    if visit.parameter("only"):
        return visit.redirect(f"/decisions/{record.id}")
    return visit.redirect("/review", queue="unsure", schema=visit.parameter("schema"), after=record.id, saved="yes")


def require_records(visit: Visit) -> None:
    """For the pages of the Review section that `review` alone does not open."""
    if not visit.viewer.may("records"):
        raise GatewayError(
            Reason.SCOPE, "This page needs the scope `records`, which you do not have in this workspace."
        )


async def _next_unsure(visit: Visit, after: str | None) -> DecisionRecord | None:
    """Drawn decisions are left to the queue, where they are labelled blind."""
    filters = Filters(schema=visit.parameter("schema"), unsure=True, labelled=False, audit=False)
    found = await visit.read(search, visit.viewer.workspace, filters, Window(limit=1, cursor=after))
    return await visit.decision(found.items[0].id) if found.items else None


def _questions(connection: Connection, record: DecisionRecord) -> QuestionSet | None:
    questions = find_questions(connection, record.fingerprint)
    return questions and labellable_questions(connection, record, questions)
