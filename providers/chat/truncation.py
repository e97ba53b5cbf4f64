"""Noticing that a host cut the prompt to fit its context, which Ollama and LM Studio do without a word."""

import re
from itertools import islice

_CJK = "\u3040-\u9fff\uac00-\ud7af"
# Tokenizers split text at least this finely: into words, short numbers, runs of punctuation and pairs of CJK signs.
_PIECE = re.compile(rf"[^\W\d_{_CJK}]{{1,16}}|\d{{1,3}}|[^\w\s]{{2,}}|[{_CJK}]{{1,2}}")
_MARGIN = 1.25  # for a tokenizer that joins more than that
_SMALLEST_CONTEXT = 1000


def truncation_notice(prompt: str, tokens_read: int | None) -> str | None:
    """Words for the caller, if the prompt must have more tokens than the host says that it read."""
    if not tokens_read:
        return None
    would_fit = max(_SMALLEST_CONTEXT, int(min(tokens_read, len(prompt)) * _MARGIN))
    if next(islice(_PIECE.finditer(prompt), would_fit, None), None) is None:
        return None
    return f"The model read only {tokens_read} tokens of a longer input: shorten `state`, or enlarge its context."
