"""Each label's probability, from the tokens that the model weighed while it wrote its answer."""

import math
import re
from bisect import bisect_right
from itertools import accumulate

from msgspec import Struct

_FIELD_OPENING = re.compile(r'"(q\d+)"\s*:\s*"')
_STAND_IN_FOR_IMPOSSIBLE = -100  # hosts write -9999 or the like, which no model's own scores come near


class Alternative(Struct):
    token: str
    logprob: float | None  # llama.cpp writes minus infinity as null

    @property
    def probability(self) -> float:
        return 0.0 if self.logprob is None else math.exp(min(self.logprob, 0))


class Token(Alternative):
    top_logprobs: list[Alternative] | None = None

    @property
    def shows_alternatives(self) -> bool:
        """False for 0 beside nothing but -9999, which is what a host lists after it has already picked the token."""
        if not self.top_logprobs:
            return False
        others = (other.logprob for other in self.top_logprobs if other.token != self.token)
        return self.probability < 1 or any(it is not None and it > _STAND_IN_FOR_IMPOSSIBLE for it in others)


class TokenTrail:
    """The tokens of one reply, and where in them each answer is."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._text = "".join(token.token for token in tokens)
        self._offsets = [0, *accumulate(len(token.token) for token in tokens)]
        # The last of each wins: some hosts also list the tokens of the reasoning before the answer.
        self._label_starts = {match[1]: match.end() for match in _FIELD_OPENING.finditer(self._text)}

    def probabilities(self, key: str, labels: list[str], written: str) -> dict[str, float] | None:
        """None if the tokens do not show the answer and its alternatives."""
        start = self._label_starts.get(key)
        if start is None or not self._text.startswith(f'{written}"', start):
            return None
        shares = dict.fromkeys(labels, 0.0)
        index = bisect_right(self._offsets, start - 1) - 1  # the opening quote's token may hold part of the label
        lead = self._text[self._offsets[index] : start]
        unwritten = {label: f'{lead}{label}"' for label in labels}  # for each label that is still possible
        reached = 1.0  # the probability of the tokens so far
        while len(unwritten) > 1:
            token = self._tokens[index]
            continuing = _labels_after(token.token, unwritten)
            if len(continuing) < len(unwritten) and not token.shows_alternatives:
                return None
            weights = _weights_of_alternatives(token, unwritten, continuing)
            total = token.probability + sum(weights.values())
            if total == 0:
                return None
            for label, weight in weights.items():
                shares[label] += reached * weight / total
            reached *= token.probability / total
            unwritten = {label: unwritten[label][len(token.token) :] for label in continuing}
            index += 1
        shares[written] += reached
        return shares


def _labels_after(token: str, unwritten: dict[str, str]) -> list[str]:
    return [label for label, rest in unwritten.items() if rest.startswith(token) or token.startswith(rest)]


def _weights_of_alternatives(token: Token, unwritten: dict[str, str], continuing: list[str]) -> dict[str, float]:
    """How much of the probability at this token would have led to each label by another token."""
    listed = [other for other in token.top_logprobs or () if other.token != token.token]
    weights: dict[str, float] = {}
    for other in listed:
        labels = _labels_after(other.token, unwritten)
        if len(labels) < len(unwritten):  # else it is only another way to write the punctuation
            for label in labels:
                weights[label] = weights.get(label, 0.0) + other.probability / len(labels)
    # Hosts list only the likeliest tokens. Taking the others as impossible would overstate the confidence,
    # so each gets the least listed probability, but never more than the written token or its share of the rest.
    unlisted = unwritten.keys() - weights.keys() - set(continuing)
    left_over = max(0.0, 1 - token.probability - sum(other.probability for other in listed))
    least_listed = min(other.probability for other in (token, *listed))
    return weights | {label: min(least_listed, left_over / len(unlisted)) for label in unlisted}
