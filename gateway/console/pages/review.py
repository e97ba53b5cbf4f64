"""Working through the review queue, one task after another."""

from collections.abc import Awaitable
from datetime import UTC, datetime
from typing import Any

from litestar import Response, get, post
from litestar.params import FromPath
from litestar.response.base import ASGIResponse
from sqlalchemy import Connection

from gateway.console.ballots import ballots_for, labels_in
from gateway.console.pages.review_labels import save_labels, show_labels
from gateway.console.pages.review_team import show_team
from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.errors import GatewayError, Reason
from gateway.reviews import claims
from gateway.reviews.claims import Reviewer
from gateway.reviews.current import current_task, has_free_task, last_unsent_answer
from gateway.reviews.queue import backlogs
from gateway.reviews.tasks import WaitingTask

TAKE_BACK_SECONDS = 5

_TASK = f"{HOME}/review/{{decision_id:str}}"


@get(f"{HOME}/review")
async def show_task(visit: CurrentVisit) -> ASGIResponse:
    if visit.parameter("only") or visit.parameter("queue") == "unsure":
        return await show_labels(visit)
    reviewer = visit.reviewer
    await visit.service.ledger.writer.flush()  # so that a decision that was just drawn is offered
    held = await visit.write(current_task, reviewer, visit.parameter("schema"))
    task, ballots = held and held.task, []
    if held:
        ballots = ballots_for(held.task.questions, held.task.asked, held.shown().suggested or {}, {})
    unsent = await visit.service.ledger.poll_for(reviewer.workspace, last_unsent_answer, reviewer)
    return await _page(visit, "review.html", task, ballots=ballots, unsent=unsent)


@get(f"{HOME}/review/backlog")
async def show_backlog(visit: CurrentVisit) -> ASGIResponse:
    """What a page with no task asks for, again and again."""
    reviewer, ledger = visit.reviewer, visit.service.ledger
    is_free = await ledger.poll_for(reviewer.workspace, has_free_task, reviewer, visit.parameter("schema"))
    return await _page(visit, "review/backlog.html", None, has_free_task=is_free)


@post(f"{_TASK}/keep")
async def keep_task(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    """What a page with a task asks for, again and again, and once more with `leaving`."""
    if visit.parameter("leaving"):
        await visit.write(claims.leave, visit.reviewer, decision_id)
        return ASGIResponse(status_code=204)
    return await _page(visit, "review/backlog.html", await visit.write(claims.keep, visit.reviewer, decision_id))


@get(f"{_TASK}/state")
async def show_state(visit: CurrentVisit, decision_id: FromPath[str]) -> Response[bytes]:
    if decision_id not in await visit.read(claims.held_task_ids, visit.reviewer):
        raise GatewayError(Reason.NOT_FOUND, "You hold no task with that id.")
    return Response(bytes((await visit.decision(decision_id)).state or b""), media_type="text/plain")


@post(f"{_TASK}/answer")
async def answer_task(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    is_stored = await _unless_ended(visit.write(_answer, visit.reviewer, decision_id, await form_of(visit.request)))
    return _onward(visit, note=None if is_stored else "not-stored")


@post(f"{_TASK}/undo")
async def take_back(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    is_back = await _unless_ended(visit.write(claims.renew, visit.reviewer, decision_id))
    return _onward(visit, note="taken-back" if is_back else "too-late")


@post(f"{_TASK}/skip")
async def skip_task(visit: CurrentVisit, decision_id: FromPath[str]) -> ASGIResponse:
    await _unless_ended(visit.write(_skip, visit.reviewer, decision_id))
    return _onward(visit, skipped=decision_id)


def _answer(connection: Connection, reviewer: Reviewer, task_id: str, form: dict[str, str]) -> None:
    questions = claims.renew(connection, reviewer, task_id).task.questions
    claims.answer(connection, reviewer, task_id, labels_in(form, questions), send_after=TAKE_BACK_SECONDS)


def _skip(connection: Connection, reviewer: Reviewer, task_id: str) -> None:
    claims.keep(connection, reviewer, task_id)  # it refuses if another tab has just answered
    claims.release(connection, reviewer, task_id)


async def _unless_ended(change: Awaitable[object]) -> bool:
    """False if the task has ended, or has gone to a colleague."""
    try:
        await change
    except GatewayError as error:
        if error.reason is not Reason.CONFLICT:
            raise
        return False
    return True


async def _page(visit: Visit, template: str, task: WaitingTask | None, **context: Any) -> ASGIResponse:
    waiting = await visit.service.ledger.poll_for(visit.viewer.workspace, backlogs, visit.viewer.workspace)
    return await visit.page(template, task=task, backlogs=waiting, now=datetime.now(UTC), **context)


def _onward(visit: Visit, **parameters: str | None) -> ASGIResponse:
    return visit.redirect("/review", schema=visit.parameter("schema"), **parameters)


HANDLERS = (show_task, show_backlog, keep_task, show_state, answer_task, take_back, skip_task, save_labels, show_team)
