"""What the fake providers answer.

A choice goes to the first option named in the state, else the first offered. A yesNo is true if the state
says "urgent". A score is the top level. The word "unclear" makes every answer unsure.
"""

import json
import math


def jev_answers(body):
    state = json.dumps(body["state"])
    return {name: _answer(question, state) for name, question in body["questions"].items()}


def jev_reply(body, model="jev-1.14.0", tokens=400):
    return {"model": model, "answers": jev_answers(body), "usage": {"input_tokens": tokens, "output_tokens": 20}}


def openai_reply(body, tokens=400):
    answers = []
    for question in body["questions"]:
        kind, named = question["type"], {"type": question["type"], "name": question["name"]}
        if kind == "predicate":
            answers.append(named | {"probability": _answer({"type": "noul"}, body["input"])["noul"]})
            continue
        outcomes = [option["value"] for option in question["choices"]] if kind == "choice" else question["levels"]
        answer = _answer({"type": kind, "criteria": outcomes}, body["input"])
        answer.pop("legend", None)
        shares = [
            {"probability": share} | ({"value": key} if kind == "choice" else {"value": int(key), "label": key})
            for key, share in answer["probabilities"].items()
        ]
        answers.append(answer | named | {"probabilities": shares})
    return {"model": body["model"], "answers": answers, "usage": {"input_tokens": tokens, "output_tokens": 0}}


def chat_reply(body, tokens=400, logprobs=True):
    """It picks the first label that is named in the state, else the first offered, at 0.9."""
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    state = body["messages"][-1]["content"]
    written, trail = {}, []
    for key, labels in ((key, field["enum"]) for key, field in fields.items() if "enum" in field):
        chosen = written[key] = next((label for label in labels if label in state), labels[0])
        shares = {label: 0.9 if label == chosen else 0.1 / (len(labels) - 1) for label in labels}
        trail += [chat_token(f'"{key}":"'), chat_token(chosen, shares), chat_token('",')]
        if f"{key}_probabilities" in fields:
            written[f"{key}_probabilities"] = shares
    return completion(written, trail if logprobs and body.get("logprobs") else None, body["model"], tokens)


def chat_token(text, alternatives=None):
    alternatives = alternatives or {text: 1}
    listed = [{"token": token, "logprob": math.log(share)} for token, share in alternatives.items()]
    return {"token": text, "logprob": math.log(alternatives[text]), "top_logprobs": listed}


def completion(written, trail=None, model="open-model", tokens=400, **choice):
    message = {"role": "assistant", "content": written if isinstance(written, str) else json.dumps(written)}
    usual = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": trail and {"content": trail}}
    return {"model": model, "choices": [usual | choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 20}}


def _answer(question, state):
    unclear = "unclear" in state
    if question["type"] == "noul":
        return {"type": "noul", "noul": 0.55 if unclear else 0.95 if "urgent" in state else 0.1}
    if question["type"] == "box":
        return {"type": "box", "box": {"top": 0.1, "bottom": 0.4, "left": 0.3, "right": 0.8}, "confidence": None}
    count = len(question["criteria"])
    if question["type"] == "score":
        shares = {str(level): float(level == count - 1) for level in range(count)}
        legend = {str(index): level for index, level in enumerate(question["criteria"])}
        return {"type": "score", "score": count - 1, "confidence": 1, "legend": legend, "probabilities": shares}
    options = list(question["criteria"])
    choice = next((option for option in options if option in state), options[0])
    confidence = 0.2 if unclear else 0.88
    rest = (1 - confidence) / count
    shares = {option: round(rest + confidence * (option == choice), 2) for option in reversed(options)}
    return {"type": "choice", "choice": choice, "confidence": confidence, "probabilities": shares}
