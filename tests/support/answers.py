"""What the fake providers answer.

A choice goes to the first option named in the state, else the first offered. A yesNo is true if the state
says "urgent". A score is the top level. The word "unclear" makes every answer unsure.
"""

import json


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
        outcomes = [it["value"] for it in question["choices"]] if kind == "choice" else question["levels"]
        answer = _answer({"type": kind, "criteria": outcomes}, body["input"])
        answer.pop("legend", None)
        shares = [
            {"value": it, "probability": p} if kind == "choice" else {"value": int(it), "label": it, "probability": p}
            for it, p in answer["probabilities"].items()
        ]
        answers.append(answer | named | {"probabilities": shares})
    return {"model": body["model"], "answers": answers, "usage": {"input_tokens": tokens, "output_tokens": 0}}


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
