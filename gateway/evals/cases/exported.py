"""Labelled decisions as cases. Each says whether it was drawn at random, as a guarantee needs that to be so."""

import re
from typing import Any

from gateway.domain.records import DecisionRecord
from gateway.store.reading.filters import Filters

NOT_RANDOM = (
    "These cases are not a random sample of the traffic, so figures from them are estimates with no guarantee. "
    "For a random sample, use `decisions --cases --audit`, with no filter on answers or labels."
)
_DECISION_ID = re.compile(r"dec_[0-9a-f]+")


def case_line(record: DecisionRecord, filters: Filters) -> dict[str, Any]:
    gold = {name: label.value for name, label in record.labels.items() if label.value is not None}
    line = {"state": record.state, "gold": gold, "id": record.id}
    is_picked_by_result = filters.answer or {filters.unsure, filters.escalated, filters.disagrees} != {None}
    return line | {"random": True} if record.audit and not is_picked_by_result else line


def is_random(case_id: object, stated: bool | None) -> bool:
    """A team's own cases are taken to be drawn at random, and exported decisions only if they say so."""
    return not _DECISION_ID.fullmatch(str(case_id)) if stated is None else stated
