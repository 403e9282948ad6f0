"""A BERT model's forward pass (Devlin et al., 2019), for encoders that are published without ONNX."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import ndtr, softmax

Vectors = NDArray[np.float32]


class Bert:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_text())
        if self._config.get("model_type") != "bert":
            raise ValueError("only a BERT model can be read from safetensors; export this one to ONNX")
        self._weights = load_file(folder / "model.safetensors")

    def __call__(self, ids: NDArray[np.int64]) -> Vectors:
        """A vector for each token of texts that are all of one length."""
        (texts, length), heads = ids.shape, self._config["num_attention_heads"]
        words, places, types = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        x = self._normalise((words[ids] + places[:length] + types[0]).reshape(ids.size, -1), "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            query, key, value = (
                self._dense(x, f"{layer}.attention.self.{part}")
                .reshape(texts, length, heads, -1)
                .swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            attention = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5, axis=-1)
            attended = (attention @ value).swapaxes(1, 2).reshape(x.shape)
            x = self._add(x, attended, f"{layer}.attention.output")
            hidden = self._dense(x, f"{layer}.intermediate.dense")
            x = self._add(x, hidden * ndtr(hidden), f"{layer}.output")
        return x.reshape(texts, length, -1)

    def _add(self, x: Vectors, branch: Vectors, name: str) -> Vectors:
        return self._normalise(x + self._dense(branch, f"{name}.dense"), name)

    def _dense(self, x: Vectors, name: str) -> Vectors:
        result: Vectors = x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _normalise(self, x: Vectors, name: str) -> Vectors:
        scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(
            x.var(1, keepdims=True) + self._config["layer_norm_eps"]
        )
        result: Vectors = (
            scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )
        return result
