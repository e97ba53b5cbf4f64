"""The decisions behind one confusion, and correcting a label that was itself wrong.

The form names a label by its number, since a browser may change a name that holds quotes or line ends.
"""

from typing import Any

from litestar import get, post
from litestar.response.base import ASGIResponse
from litestar.response.redirect import ASGIRedirectResponse
from sqlalchemy import Connection

from gateway.config import Config
from gateway.console.pages.quality import find_audit
from gateway.console.visit import HOME, CurrentVisit, form_of
from gateway.domain.errors import malformed
from gateway.domain.labels import Label, allowed_labels, label_text
from gateway.domain.records import DecisionRecord
from gateway.domain.standings import Stream
from gateway.quality.confusions import AuditedMistakes
from gateway.store.labels import add_labels
from gateway.store.reading.queries import find_questions
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.row import to_record

_PATH = f"{HOME}/quality/confusion"
_PAGE_SIZE = 10


@get(_PATH)
async def show_confusion(visit: CurrentVisit) -> ASGIResponse:
    schema, question, model = (visit.parameter(name) or "" for name in ("schema", "question", "model"))
    stream = Stream(schema, question, model, visit.parameter("connection"))
    label, answer = (visit.request.query_params.get(name, "") for name in ("label", "answer"))
    asked = visit.page_workspace() or "", stream, (label, answer), visit.parameter("cursor")
    found = await visit.read(_confusion, visit.service.config, *asked)
    corrected = await visit.decision(saved) if (saved := visit.parameter("corrected")) else None
    return await visit.page("confusions.html", **found, label=label, answer=answer, corrected=corrected)


@post(_PATH)
async def correct_label(visit: CurrentVisit) -> ASGIResponse:
    form, question = await form_of(visit.request), visit.parameter("question") or ""
    record = await visit.decision(form.get("decision", ""))
    labels = {str(number): label for number, label in enumerate(await visit.read(_labels, record, question))}
    if (label := labels.get(form.get("label", ""))) is None:
        raise malformed("That is not one of the question's options: load the page again.")
    if question not in record.labels or record.labels[question].value != label:  # a double click saves once
        await visit.write(add_labels, record.workspace, record.id, {question: label}, visit.viewer.name, blind=False)
    return ASGIRedirectResponse(visit.link_here(corrected=record.id, cursor=visit.parameter("cursor")), status_code=303)


def _confusion(
    connection: Connection, config: Config, workspace: str, stream: Stream, pair: tuple[str, str], cursor: str | None
) -> dict[str, Any]:
    audit, item = find_audit(connection, config, workspace, stream)
    mistakes = AuditedMistakes(audit)
    wrong = {it.source: it for it in mistakes.wrong() if (label_text(it.gold), label_text(it.given)) == pair}
    ids = [decision_id for decision_id in wrong if cursor is None or decision_id < cursor]
    rows, taken = leading_rows(connection, ids[:_PAGE_SIZE])
    records = [to_record(row) for row in rows]
    return {
        "item": item,
        "total": len(wrong),
        "shown": [(record, wrong[record.id], mistakes.is_accepted(wrong[record.id])) for record in records],
        "labels": {record.id: _labels(connection, record, stream.question) for record in records},
        "next": ids[taken - 1] if taken < len(ids) else None,
    }


def _labels(connection: Connection, record: DecisionRecord, question: str) -> list[Label]:
    questions = find_questions(connection, record.fingerprint)
    return allowed_labels(question, questions) if questions else []


HANDLERS = (show_confusion, correct_label)
