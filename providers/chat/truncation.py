"""Noticing that a host cut the prompt to fit its context, which Ollama and LM Studio do without a word."""

import re
from itertools import islice

_CJK = "\u3040-\u9fff\uac00-\ud7af"
# Tokenizers split text at least this finely: into words, short numbers, runs of punctuation and pairs of CJK signs.
_PIECE = re.compile(rf"[^\W\d_{_CJK}]{{1,16}}|\d{{1,3}}|[^\w\s]{{2,}}|[{_CJK}]{{1,2}}")
_MARGIN = 1.25  # for a tokenizer that joins more than that
_SMALLEST_CONTEXT = 1000
_USUAL_CONTEXTS = tuple(2**power for power in range(11, 18))
_TEMPLATE_TOKENS = 8
_BYTES_PER_TOKEN = 6  # more than most text has


def truncation_notice(prompt: str, tokens_read: int | None) -> str | None:
    """Words for the caller, if the prompt must have more tokens than the host says that it read."""
    if not tokens_read:
        return None
    would_fit = max(_SMALLEST_CONTEXT, int(min(tokens_read, len(prompt)) * _MARGIN))
    has_more_pieces = next(islice(_PIECE.finditer(prompt), would_fit, None), None) is not None
    if not (has_more_pieces or _fills_a_context(prompt, tokens_read)):
        return None
    return f"The model read only {tokens_read} tokens of a longer input: shorten `state`, or enlarge its context."


def _fills_a_context(prompt: str, tokens_read: int) -> bool:
    """Pieces undercount some scripts, but a count that stops at a context's size is hardly ever chance."""
    is_at_limit = any(abs(tokens_read - size) <= _TEMPLATE_TOKENS for size in _USUAL_CONTEXTS)
    return is_at_limit and len(prompt.encode(errors="replace")) > _BYTES_PER_TOKEN * tokens_read
