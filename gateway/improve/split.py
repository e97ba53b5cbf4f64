"""Dividing the cases into those to practise on and those that are held out for the final test."""

import hashlib
from typing import NamedTuple

from msgspec.structs import replace

from gateway.domain.errors import malformed
from gateway.evals.cases.cases import Case
from gateway.improve.copying import comparable_texts

_FEWEST_STATES = 40
_ADVISED_STATES = 200


class Split(NamedTuple):
    practice: list[Case]
    held_out: list[Case]


def split_cases(cases: list[Case]) -> Split:
    """A state's side depends on its words alone, so it is the same in every run, however many cases are added."""
    distinct: dict[bytes, Case] = {}
    for case in cases:
        digest = hashlib.sha256("\n".join(comparable_texts(case.state)).encode()).digest()
        first = distinct.get(digest, case)
        distinct[digest] = replace(first, gold=case.gold | first.gold)
    split = Split([], [])
    for digest, case in distinct.items():
        (split.held_out if digest[0] % 2 else split.practice).append(case)
    if len(distinct) < _FEWEST_STATES or not all(split):
        needed = f"it takes at least {_FEWEST_STATES}, and {_ADVISED_STATES} or more to show a modest gain"
        raise malformed(f"Too few labels: the cases have {len(distinct)} different states, and {needed}.")
    return split
