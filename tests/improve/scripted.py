"""A decision model that knows an answer only once the wording has its cue, and a writer that follows a script."""

import json

from tests.support.answers import completion
from tests.support.site import connection

SCHEMA = """\
# Owned by the support team.
min_confidence: 0.8
questions:
  desk:
    type: choice
    instructions: Which desk?
    options: [general, billing, delivery]
"""
CUES = {"general": "hello", "billing": "invoice", "delivery": "parcel"}
GOOD = {"desk": {"descriptions": {"billing": "It is about an invoice", "delivery": "It is about a parcel"}}}


def described(**descriptions):
    return {"desk": {"descriptions": descriptions}}


def state_of(number, cue):
    return f"{cue} trouble reported by visitor number {number}."


class Scene:
    """`drafts` are the writer's replies in turn. Each is JSON, text, a step, or a function of what it was shown."""

    def __init__(self, site, writer):
        self.site, self.model, self.writer, self.drafts = site, site.upstream, writer, []
        self.cases = site.folder / "cases.jsonl"
        self.model.choose = lambda call: lambda reply: reply | {"answers": _answers(call.body)}
        self.writer.choose = self._write
        self.prepare(SCHEMA, [{"desk": desk} for desk in CUES], [*CUES.values()])
        self.configure()

    def prepare(self, schema, golds, cues, count=90):
        (self.site.schemas / "desk.v1.yaml").write_text(schema)
        lines = [{"state": state_of(n, cues[n % len(cues)]), "gold": golds[n % len(cues)]} for n in range(count)]
        self.write_cases(lines)

    def write_cases(self, lines):
        self.lines = lines
        self.cases.write_text("\n".join(map(json.dumps, lines)))

    def configure(self, model=None, **support):
        price = {"input_per_million": 1, "output_per_million": 1}
        writer = connection(self.writer, "chat", base_url=f"{self.writer.url}/v1", model="open-model", price=price)
        connections = {"main": connection(self.model, **model or {}), "writer": writer}
        self.site.configure(connections, **{"schemas": ["desk@1"], **support})
        file = json.loads(self.site.config.read_text())
        file["workspaces"]["support"]["connections"] = ["main"]
        self.site.config.write_text(json.dumps(file))

    def improve(self, *drafts, flags=("--rounds", "1")):
        self.drafts += drafts
        return self.site.run("improve", "desk", self.cases, "--writer", "writer", *flags)

    def try_draft(self, text, *flags):
        (self.site.folder / "draft.yaml").write_text(text)
        return self.site.run("improve", "desk", self.cases, "--draft", self.site.folder / "draft.yaml", *flags)

    @property
    def written(self):
        path = self.site.schemas / "desk.v2.yaml"
        return path.read_text() if path.exists() else None

    def _write(self, call):
        draft = self.drafts.pop(0)
        draft = draft(json.loads(call.body["messages"][-1]["content"])) if callable(draft) else draft
        return (lambda _: completion(draft)) if isinstance(draft, dict | str) else draft


def _answers(body):
    state = json.dumps(body["state"])
    cue = next(cue for cue in CUES.values() if cue in state)
    return {name: _answer(question, cue) for name, question in body["questions"].items()}


def _answer(question, cue):
    if question["type"] == "noul":
        return {"type": "noul", "noul": 0.95 if cue in json.dumps(question) else 0.05}
    criteria = question["criteria"]
    texts = criteria if isinstance(criteria, dict) else {str(level): text for level, text in enumerate(criteria)}
    chosen = next((key for key, text in texts.items() if cue in (text or "")), next(iter(texts)))
    answer = {"type": question["type"], "confidence": 1, "probabilities": {it: float(it == chosen) for it in texts}}
    return answer | ({"choice": chosen} if question["type"] == "choice" else {"score": int(chosen), "legend": texts})
