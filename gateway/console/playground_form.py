"""What the playground's form asks: as the pipeline takes it, and as a call to the API."""

import dataclasses

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.question_reader import read_decide_questions
from gateway.console.typed_json import check_json, check_questions
from gateway.domain.conversation import Message, router_state
from gateway.domain.json_text import compact_state, decode
from gateway.pipeline.ask import Ask
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace

_EXAMPLE_QUESTIONS = """{
  "desk": {
    "type": "choice",
    "instructions": "Which desk should answer?",
    "options": ["billing", "delivery", "other"]
  },
  "urgent": {
    "type": "yesNo",
    "instructions": "The customer needs help right away"
  }
}"""


class Form(Struct, frozen=True):
    schema: str = ""  # a schema, one of `candidates`, or empty for one's own questions
    questions: str = _EXAMPLE_QUESTIONS
    state: str = ""
    is_json: str = ""

    def check(self) -> None:
        """Before the pipeline, as these errors may quote the state, and so must not be recorded."""
        if self.is_json:
            check_json(self.state, "The state")
        if not self.schema:
            check_questions(self.questions)

    def ask(self, workspace: Workspace, max_questions: int) -> Ask:
        if not self.schema:
            questions = read_decide_questions(self.questions.strip().encode(), max_questions)
            return Ask(state=compact_state(self._state), questions=questions)
        if rollout := candidates(workspace).get(self.schema):
            schema = replace(rollout.candidate, model=rollout.model or rollout.candidate.model)
        else:
            schema = workspace.schema(self.schema)
        if schema.routing:
            state = router_state(decode(Decoder(list[Message]), self._messages, "A router's messages"))
        else:
            state = compact_state(self._state)
        # The cache does not know that `asked_in` changed the connection, and would mix up the two sides' answers.
        return Ask(state=state, schema=schema, cache="skip" if rollout else "use")

    def asked_in(self, workspace: Workspace) -> Workspace:
        """A candidate that has a connection of its own is asked only there."""
        rollout = candidates(workspace).get(self.schema)
        if rollout and rollout.connection:
            return dataclasses.replace(workspace, connections=[rollout.connection])
        return workspace

    def api_call(self, is_router: bool) -> tuple[str, bytes]:
        """The path and the body that ask the same."""
        if is_router:
            return f"/v1/route/{self.schema}", msgspec.json.encode({"messages": Raw(self._messages)})
        body = {"state": Raw(self._state)}
        if self.schema:
            return f"/v1/decide/{self.schema}", msgspec.json.encode(body)
        return "/v1/decide", msgspec.json.encode(body | {"questions": Raw(self.questions.encode())})

    @property
    def _state(self) -> bytes:
        return self.state.strip().encode() if self.is_json else msgspec.json.encode(self.state)

    @property
    def _messages(self) -> bytes:
        return self._state if self.is_json else msgspec.json.encode([Message("user", self.state)])


def candidates(workspace: Workspace) -> dict[str, Rollout]:
    return {f"candidate:{name}": rollout for name, rollout in workspace.rollouts.items()}
