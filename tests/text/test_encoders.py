"""The real models, by name from the model hub."""

import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from harvest import Session
from harvest.text import encoders
from harvest.wire import DEFAULT_ENCODER
from tests.servers import clean_environment

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def encode(encoder, *texts):
    return encoder.encode(list(map(encoder.tokens, texts)))


def folder_of(name, *files):
    for file in ("tokenizer.json", *files):
        hf_hub_download(name, file)
    return Path(hf_hub_download(name, "config.json")).parent


def test_the_two_forms_of_one_model_agree():
    texts = ["Coral reefs", "A much longer sentence, about the price of bread in the eighteenth century", "x"]
    original = encoders.Encoder(
        folder_of("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"), "model.safetensors"
    )
    alike = encode(encoders.get(DEFAULT_ENCODER), *texts) @ encode(original, *texts).T
    assert alike.diagonal().min() > 0.97 and alike[0, 1] < 0.3


def test_a_multilingual_model_follows_a_topic_across_languages():
    encoders.load(MULTILINGUAL)  # A session would not wait for so large a download.
    session = Session(1, topic="diseases and medicine", encoder=MULTILINGUAL)
    texts = [
        "Die Geschichte der Eisenbahn",
        "Футбольный матч",
        "बुखार का इलाज",
        "股票市场",
        "La poésie française",
    ]
    session.add_candidates({"node": place, "text": each} for place, each in enumerate(texts))
    assert (session.next().picks[0].node, session.info().encoder_error) == ("2", None)


def test_a_model_is_read_from_a_folder(tmp_path):
    shutil.copytree(folder_of(DEFAULT_ENCODER, "onnx/model_quantized.onnx"), tmp_path / "model")
    assert (
        encode(encoders.get(str(tmp_path / "model")), "reef") == encode(encoders.get(DEFAULT_ENCODER), "reef")
    ).all()
    with pytest.raises(encoders.NoEncoder, match="none of"):
        encoders.get(str(tmp_path))


@pytest.mark.parametrize("broken", ["tokenizer.json", "model.onnx"])
def test_a_broken_file_leaves_the_session_on_words(tmp_path, broken):
    source = folder_of(DEFAULT_ENCODER, "onnx/model_quantized.onnx")
    files = {"tokenizer.json": "tokenizer.json", "model.onnx": "onnx/model_quantized.onnx"}
    for name, file in files.items():
        (tmp_path / name).write_bytes((source / file).read_bytes()[: 999 if name == broken else None])
    session = Session(1, topic="reef", encoder=str(tmp_path))
    session.add_candidates({"node": word, "text": word} for word in ["soil", "reef"])
    assert session.next().picks[0].node == "reef" and "cannot be had" in session.info().encoder_error


def test_a_missing_folder_is_not_sought_on_the_hub(tmp_path):
    with pytest.raises(encoders.NoEncoder, match="no such folder"):
        encoders.get(str(tmp_path / "typo"))


def test_a_slow_download_holds_up_neither_other_encoders_nor_anyone_at_its_next_try(monkeypatch):
    began, over = threading.Event(), threading.Event()

    def load(name, on_contact):
        if name == "slow":
            began.set()
            over.wait(60)
            raise OSError("refused")
        return name

    monkeypatch.setattr(encoders, "load", load)
    monkeypatch.setattr(encoders, "_downloads", {})
    monkeypatch.setattr(encoders, "CONTACT_SECONDS", 60)
    first = threading.Thread(target=pytest.raises, args=(encoders.NoEncoder, encoders.get, "slow"))
    first.start()
    began.wait()
    assert encoders.get("quick") == "quick" and first.is_alive()
    over.set()
    first.join()

    over.clear()
    monkeypatch.setattr(encoders, "RETRY_SECONDS", -1)
    with pytest.raises(encoders.NoEncoder, match="not arrived"):
        encoders.get("slow")
    over.set()


def test_a_session_runs_on_words_and_says_so_while_the_hub_never_answers(tmp_path):
    program = (
        "from harvest import Session; from harvest.text import encoders; encoders.CONTACT_SECONDS = 0.2;"
        "session = Session(5, topic='reef');"
        "session.add_candidates({'node': w, 'text': w} for w in ['soil', 'reef']);"
        "print(session.next().picks[0].node, session.info().encoder_error)"
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        environment = clean_environment(HF_ENDPOINT=hub, HF_HUB_CACHE=str(tmp_path), NO_PROXY="127.0.0.1")
        printed = subprocess.check_output(
            [sys.executable, "-c", program], env=environment, text=True, timeout=200
        )
    assert printed.startswith("reef the encoder") and "words alone" in printed
