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
        sample = self._model(np.array([self.tokens("a")]))
        if sample.ndim != 3:
            raise ValueError("its first output is not a vector for each token")
        self.width = sample.shape[-1]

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
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise ValueError("it gave a vector that is zero or not finite")
        vectors /= lengths
        return vectors


def load(name: str, on_contact: Callable[[], object] = lambda: None) -> Encoder:
    """The encoder in this folder, or else of this name on the model hub, which is downloaded once."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if folder.is_absolute() or name.startswith("."):
            raise FileNotFoundError("there is no such folder")
        folder = _from_hub(name, on_contact)
    on_contact()
    for weights in WEIGHTS:
        if (folder / weights).is_file():
            return Encoder(folder, weights)
    raise FileNotFoundError(f"it has none of {', '.join(WEIGHTS)}")


class Download:
    """An encoder that is being fetched and loaded, in a thread of its own."""

    def __init__(self, name: str, is_awaited: bool) -> None:
        import huggingface_hub.file_download  # noqa: F401 (it is slow to import, which is no sign of the network)

        self.encoder, self.began = Future[Encoder](), time.monotonic()
        self._contact, self._is_awaited = threading.Event(), is_awaited
        threading.Thread(target=self._run, args=(name,), name="encoder", daemon=True).start()

    @property
    def is_due_again(self) -> bool:
        failed = self.encoder.done() and self.encoder.exception() is not None
        return failed and time.monotonic() > self.began + RETRY_SECONDS

    def wait(self) -> None:
        """All callers share the same deadlines, so once those are past nobody waits."""
        if self._is_awaited and not self.encoder.done() and self._contact.wait(self._left(CONTACT_SECONDS)):
            wait([self.encoder], self._left(CONTACT_SECONDS + DOWNLOAD_SECONDS))

    def _left(self, seconds: float) -> float:
        return max(0, self.began + seconds - time.monotonic())

    def _run(self, name: str) -> None:
        try:
            self.encoder.set_result(load(name, self._contact.set))
        except Exception as error:
            self.encoder.set_exception(error)
        self._contact.set()


_downloads: dict[str, Download] = {}
_lock = threading.Lock()


def get(name: str) -> Encoder:
    """The process's copy of an encoder, or `NoEncoder`. Only the first try is waited for, and not long."""
    if (names := allowed.get()) is not None and name not in names:
        raise NoEncoder(f"this server's operator has not allowed the encoder {name!r}")
    with _lock:
        if (download := _downloads.get(name)) is None or download.is_due_again:
            download = _downloads[name] = Download(name, is_awaited=download is None)
    download.wait()
    if not download.encoder.done():
        raise NoEncoder(f"the encoder {name!r} has not arrived from the model hub yet")
    if error := download.encoder.exception():
        raise NoEncoder(f"the encoder {name!r} cannot be had: {cause(error)}")
    return download.encoder.result()


def cause(error: BaseException) -> str:
    """A library's error, in one short line."""
    return str(error).partition("\n")[0][:300] or type(error).__name__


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
