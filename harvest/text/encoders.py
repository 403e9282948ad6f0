"""Sentence encoders, from the model hub or a folder: a text in, a vector of its meaning out."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import ContextVar
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harvest.errors import HarvestError

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
"""The files that may hold a model, quickest first."""
MAX_TOKENS = 32
"""Only a text's opening is read. In a long text, counting words does as well as meaning, and costs less."""
BATCH = 64
CONTACT_SECONDS, DOWNLOAD_SECONDS = 4.0, 12.0
"""How long a session waits for the hub to answer, and then for the model. A slower download goes on."""
RETRY_SECONDS = 600.0

allowed: ContextVar[Collection[str] | None] = ContextVar("allowed", default=None)
"""A server sets this, in the threads that run sessions, to the encoders that its operator allows."""

Vectors = NDArray[np.float32]


class NoEncoder(HarvestError):
    """The encoder cannot be had, at least for now."""


class Encoder:
    """The mean of a transformer's token vectors, at unit length. Threads may share it."""

    def __init__(self, folder: Path, weights: str) -> None:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._model: Callable[[NDArray[np.int64]], Vectors]
        if weights.endswith(".onnx"):
            self._model = _onnx(folder / weights)
        else:
            from harvest.text.bert import Bert

            self._model = Bert(folder)
        self.width = self._model(np.array([self.tokens("a")])).shape[-1]

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text[: 10 * MAX_TOKENS]).ids)

    def encode(self, texts: Sequence[list[int]]) -> Vectors:
        """A row for each list of tokens."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        # Texts of one length go together, so that no time is spent on padding.
        order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
        for _, group in groupby(order, lambda place: len(texts[place])):
            places = list(group)
            for start in range(0, len(places), BATCH):
                batch = places[start : start + BATCH]
                vectors[batch] = self._model(np.array([texts[place] for place in batch])).mean(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def load(name: str, on_contact: Callable[[], object] = lambda: None) -> Encoder:
    """The encoder in this folder, or else of this name on the model hub, which is downloaded once."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _from_hub(name, on_contact)
    on_contact()
    for weights in WEIGHTS:
        if (folder / weights).is_file():
            return Encoder(folder, weights)
    raise FileNotFoundError(f"it has none of {', '.join(WEIGHTS)}")


_loads: dict[str, tuple[Future[Encoder], float]] = {}
_lock = threading.Lock()


def get(name: str) -> Encoder:
    """The process's copy of an encoder, or `NoEncoder`. Only the first call waits, and not for long."""
    if (names := allowed.get()) is not None and name not in names:
        raise NoEncoder(f"this server's operator has not allowed the encoder {name!r}")
    with _lock:
        loading, began = _loads.get(name) or _start(name)
        if loading.done() and loading.exception() and time.monotonic() > began + RETRY_SECONDS:
            loading, began = _start(name)
    if not loading.done():
        raise NoEncoder(f"the encoder {name!r} has not arrived from the model hub yet")
    if error := loading.exception():
        cause = str(error).partition("\n")[0][:300] or type(error).__name__
        raise NoEncoder(f"the encoder {name!r} cannot be had: {cause}")
    return loading.result()


def _start(name: str) -> tuple[Future[Encoder], float]:
    import huggingface_hub.file_download  # noqa: F401 (it is slow to import, which is no sign of the network)

    loading, contact = Future[Encoder](), threading.Event()

    def run() -> None:
        try:
            loading.set_result(load(name, contact.set))
        except Exception as error:
            loading.set_exception(error)
        contact.set()

    _loads[name] = loading, time.monotonic()
    threading.Thread(target=run, name="encoder", daemon=True).start()
    if contact.wait(CONTACT_SECONDS):
        wait([loading], DOWNLOAD_SECONDS)
    return _loads[name]


def _from_hub(name: str, on_contact: Callable[[], object]) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for weights in WEIGHTS:
        if isinstance(path := try_to_load_from_cache(name, weights), str):
            return Path(path.removesuffix(str(Path(weights))))
    folder = Path(hf_hub_download(name, "config.json")).parent
    on_contact()
    hf_hub_download(name, "tokenizer.json", revision=folder.name)
    for weights in WEIGHTS:
        with suppress(OSError):
            hf_hub_download(name, weights, revision=folder.name)
            break
    return folder


def _onnx(path: Path) -> Callable[[NDArray[np.int64]], Vectors]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # Sessions are what runs side by side.
    model = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    names = [each.name for each in model.get_inputs()]

    def run(ids: NDArray[np.int64]) -> Any:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return model.run(None, {name: inputs[name] for name in names})[0]

    return run
