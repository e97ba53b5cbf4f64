"""One set of questions, in TypeSafe's form, as each format asks it, and each format's answers in one form."""

import json

from tests.support.site import KEY

QUESTIONS = {
    "urgent": {"type": "noul", "instructions": "It is urgent"},
    "desk": {"type": "choice", "instructions": "Which desk?", "criteria": {"claims": None, "billing": "Money"}},
    "mood": {"type": "score", "instructions": "How upset?", "criteria": ["calm", "angry"]},
}
FORMATS = ["decide", "ag_ui", "systemone", "openrouter", "openai", "ai_sdk"]


def request(api, state, questions=QUESTIONS):
    """The path, body and headers, with the model that the format's SDKs send by default."""
    is_text = isinstance(state, str)
    if api == "decide":
        return "/v1/decide", {"state": state, "questions": {name: _own(it) for name, it in questions.items()}}, {}
    if api == "ag_ui":
        props = {"hashbrown": {"decision": request("decide", state, questions)[1]}}
        return "/v1/ag-ui", {"threadId": "t", "runId": "r", "forwardedProps": props}, {}
    if api == "systemone":
        return "/v1/systemone", {"model": "jev-latest", "state": state, "questions": questions}, {}
    if api == "openrouter":
        return "/api/alpha/decisions", {"model": "~typesafe/jev-latest", "state": state, "questions": questions}, {}
    if api == "openai":
        sent = state if is_text else [{"role": "user", "content": [{"type": "input_json", "data": state}]}]
        listed = [_openai(name, question) for name, question in questions.items()]
        return "/v1/decisions", {"model": "gpt-6-luna", "input": sent, "questions": listed}, {}
    part = {"type": "text", "text": state} if is_text else {"type": "json", "value": state}
    renamed = {name: it | {"type": it["type"].replace("noul", "boolean")} for name, it in questions.items()}
    return "/v4/ai/decision-model", {"stateParts": [part], "questions": renamed}, {"ai-model-id": "typesafe-ai/jev"}


def ask(gateway, api, state="urgent billing", questions=QUESTIONS, /, key=KEY, headers=None, **fields):
    path, body, own_headers = request(api, state, questions)
    headers = own_headers | {"authorization": f"Bearer {key}"} | (headers or {})
    return gateway.post(path, json=body | fields, headers=headers)


def answers(api, response):
    """By question: a probability, or a choice or score with its confidence and probabilities."""
    assert response.status_code == 200, response.text
    if api in ("decide", "ag_ui"):
        body = response.json() if api == "decide" else json.loads(response.text.split("\n\ndata: ")[1])["result"]
        return {
            name: meta.get("probability", (meta.get("score", body["value"].get(name)), *_certainty(meta)))
            for name, meta in body["meta"].items()
        }
    found = response.json()["answers"]
    if api == "openai":
        found = {answer["name"]: answer | {"probabilities": _by_value(answer)} for answer in found}
    return {
        name: it.get("noul", it.get("probability", (it.get("choice", it.get("score")), *_certainty(it))))
        for name, it in found.items()
    }


def _certainty(answer):
    return answer.get("confidence"), list(answer.get("probabilities", {}).items())


def _by_value(answer):
    return {str(share["value"]): share["probability"] for share in answer.get("probabilities", [])}


def _own(question):
    kind, written = question["type"], {"instructions": question["instructions"]}
    if kind == "noul":
        return written | {"type": "yesNo"}
    if kind == "choice":
        return written | {"type": kind, "options": question["criteria"]}
    return written | {"type": kind, "levels": {str(index): it for index, it in enumerate(question["criteria"])}}


def _openai(name, question):
    kind, written = question["type"], {"name": name, "instructions": question["instructions"]}
    if kind == "noul":
        return written | {"type": "predicate"}
    if kind == "choice":
        choices = [{"value": option, "description": about} for option, about in question["criteria"].items()]
        return written | {"type": kind, "choices": choices}
    levels = [{"label": str(index), "description": level} for index, level in enumerate(question["criteria"])]
    return written | {"type": kind, "levels": levels}
