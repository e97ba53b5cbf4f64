"""The model itself: how strongly one text implies another."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnxruntime
import platformdirs
from tokenizers import Tokenizer

from providers.errors import SettingsError
from providers.local.weights import Weights

WINDOW = 512
_GRAPH_VERSION = 1  # raise it when graph.py changes, so that cached graphs are built again


class EntailmentModel:
    def __init__(self, folder: Path, threads: int) -> None:
        config = msgspec.json.decode((folder / "config.json").read_bytes())
        labels = config.get("label2id", {})
        if config.get("model_type") != "deberta-v2" or labels.keys() != {"entailment", "not_entailment"}:
            raise SettingsError("model", "name a DeBERTa-v3 model with the labels entailment and not_entailment")
        self._entailed, self._not_entailed = labels["entailment"], labels["not_entailment"]
        self._heads = config["num_attention_heads"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._start, self._separator = self._tokenizer.encode("", padding=None).ids
        # "[CLS]" or "[SEP]" in a caller's text is read as a plain word, so that it cannot act as a special token.
        self._special_tokens_as_words = {self._start: self._encode("CLS"), self._separator: self._encode("SEP")}
        weights_file = folder / "model.safetensors"
        self._embeddings = Weights(weights_file).mapped("deberta.embeddings.word_embeddings.weight")
        try:
            self._session = _session(weights_file, config, threads, quantised=True)
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:  # this build has no 8-bit kernel
            self._session = _session(weights_file, config, threads, quantised=False)

    def tokens(self, text: str) -> list[int]:
        return [plain for token in self._encode(text) for plain in self._special_tokens_as_words.get(token, (token,))]

    def log_odds(self, premise: list[int], hypothesis: list[int]) -> float:
        tokens = [self._start, *premise, self._separator, *hypothesis, self._separator]
        index = np.arange(len(tokens))
        distance = index[:, None] - index[None, :]
        # Distances past 128 share buckets that widen logarithmically.
        far = np.ceil(np.log(np.maximum(np.abs(distance), 128) / 128) / np.log(511 / 128) * 127) + 128
        bucket = np.where(np.abs(distance) <= 128, distance, np.sign(distance) * far).astype(np.int64)
        forward, backward = np.clip(256 + bucket, 0, 511), np.clip(256 - bucket, 0, 511)
        first, shape = forward.min(), (self._heads, *bucket.shape)
        inputs = {
            "embeddings": np.asarray(self._embeddings[tokens], dtype=np.float32),
            "content_to_position": np.broadcast_to(forward - first, shape).copy(),
            "position_to_content": np.broadcast_to(backward - first, shape).copy(),
            "first_position": np.array([first]),
            "end_position": np.array([forward.max() + 1]),
        }
        logits = self._session.run(None, inputs)[0][0]
        return float(logits[self._entailed] - logits[self._not_entailed])

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids


def _session(weights_file: Path, config: dict[str, Any], threads: int, *, quantised: bool) -> Any:
    stat = weights_file.stat()
    source = f"{weights_file.resolve()} {stat.st_size} {stat.st_mtime_ns} {quantised} {_GRAPH_VERSION}"
    folder = platformdirs.user_cache_path("decide-gateway", ensure_exists=True)
    graph_file = folder / f"{hashlib.sha256(source.encode()).hexdigest()[:24]}.onnx"
    if not graph_file.exists():
        from providers.local.graph import build_graph  # onnx is needed only this once

        graph = build_graph(Weights(weights_file), config, quantised=quantised)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
            partial.write(graph)
        Path(partial.name).replace(graph_file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(graph_file), options, providers=["CPUExecutionProvider"])
