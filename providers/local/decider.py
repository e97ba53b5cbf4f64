"""One request on the local model, within a cap on the work that it may take."""

import threading
from decimal import Decimal

import msgspec

from providers.answers import Reply, Usage
from providers.errors import Fault, ProviderError
from providers.local.entailment import WINDOW, EntailmentModel
from providers.local.readout import Temperatures, as_lines, hypotheses, read_answer
from providers.questions import Request

_SPECIAL_TOKENS = 3  # before, between and after the state and the hypothesis
_MIN_STATE_TOKENS = 24  # a state that had to be cut shorter than this would only get a guess
_MAX_CHARACTERS = WINDOW * 32  # no window holds more, so more is never tokenised
_NO_COST = Usage(input_tokens=0, cost_usd=Decimal(0))


class Decider:
    def __init__(self, model: EntailmentModel, max_tokens: int, temperatures: Temperatures) -> None:
        self._model = model
        self._max_tokens = max_tokens
        self._temperatures = temperatures

    def decide(self, request: Request, model_name: str, cancelled: threading.Event) -> Reply:
        claims = self._tokenise_questions(request)
        lengths = [len(claim) + _SPECIAL_TOKENS for group in claims.values() for claim in group]
        # The state is read once for each option, so the options share the allowance.
        room = min(WINDOW - max(lengths), (self._max_tokens - sum(lengths)) // len(lengths))
        premise, truncated = self._fit_state(request, room)
        answers = {}
        for name, question in request.questions.items():
            log_odds = []
            for claim in claims[name]:
                if cancelled.is_set():
                    raise ProviderError(Fault.TIMEOUT)
                log_odds.append(self._model.log_odds(premise, claim))
            answers[name] = read_answer(question, log_odds, self._temperatures)
        return Reply(model=model_name, answers=answers, usage=_NO_COST, truncated=truncated)

    def _tokenise_questions(self, request: Request) -> dict[str, list[list[int]]]:
        claims: dict[str, list[list[int]]] = {}
        total = 0
        for name, question in request.questions.items():
            claims[name] = []
            for text in hypotheses(question):
                claims[name].append(self._model.tokens(text[:_MAX_CHARACTERS]))
                total += len(claims[name][-1]) + _SPECIAL_TOKENS
                if total > self._max_tokens or len(text) > _MAX_CHARACTERS:
                    raise self._too_much_work()
        return claims

    def _fit_state(self, request: Request, room: int) -> tuple[list[int], str | None]:
        state = msgspec.json.decode(request.state_json)
        text = as_lines(state)
        # A conversation's newest turns matter most; any other text opens with its point.
        keep_end = isinstance(state.get("messages") if isinstance(state, dict) else state, list)
        tokens = self._model.tokens(text[-_MAX_CHARACTERS:] if keep_end else text[:_MAX_CHARACTERS])
        if len(tokens) <= room and len(text) <= _MAX_CHARACTERS:
            return tokens, None
        if room < _MIN_STATE_TOKENS:
            raise self._too_much_work()
        kept, side = (tokens[-room:], "last") if keep_end else (tokens[:room], "first")
        return kept, f"The local model read only the {side} {len(kept)} tokens of the state."

    def _too_much_work(self) -> ProviderError:
        return ProviderError(
            Fault.TOO_LARGE,
            f"The local model reads {WINDOW} tokens for each option and {self._max_tokens} for a request "
            "(options.max_tokens): ask fewer or shorter questions.",
        )
