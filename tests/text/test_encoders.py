"""The real models, by name from the model hub."""

import shutil
import socket
import subprocess
import sys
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
