"""A typed client for Decide Gateway."""

from decide_client._async import AsyncClient
from decide_client._errors import DecideError, SchemaMismatch
from decide_client._handoffs import Event, Handoff, verify_webhook
from decide_client._questions import Question
from decide_client._results import AnswerMeta, BranchOption, Decision, HandoffRef, MetaTree, Route, Step, Trace
from decide_client._runs import run_scope
from decide_client._sync import Client

__all__ = [
    "AnswerMeta",
    "AsyncClient",
    "BranchOption",
    "Client",
    "DecideError",
    "Decision",
    "Event",
    "Handoff",
    "HandoffRef",
    "MetaTree",
    "Question",
    "Route",
    "SchemaMismatch",
    "Step",
    "Trace",
    "run_scope",
    "verify_webhook",
]
