"""`transcribe` with real speech models, and the corrector's back ends with a random LLM."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch

import speechmarkers
from benchmarks import servers, signals, sources
from benchmarks.signals import RATE
from speechmarkers import StorageDown, UsageError
from speechmarkers.actors import llms
from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import find
from speechmarkers.adapt import wer
from speechmarkers.config import load_config
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.languages import ENGLISH
from tests.random_models import save_llm

CHAT = [{"role": "user", "content": "Say something, say something."}]
CTC = "facebook/wav2vec2-base-960h"


@pytest.fixture(scope="module")
def llm(tmp_path_factory):
    return save_llm(tmp_path_factory.mktemp("llm"))


@pytest.fixture(scope="module")
def backend(llm):
    return llms.Transformers(find(str(llm)), set_up(load_config(precision="float32")))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    speech = signals.read(SAMPLE)[: 7 * RATE]
    return signals.write(
        tmp_path_factory.mktemp("in") / "clip.wav", np.concatenate([np.zeros(3 * RATE), speech])
    )


def transcribe(clip, **options):
    run = speechmarkers.transcribe(clip, clip.parent.parent / "transcribed", progress=False, **options)
    assert not run.failed
    return run, run.table("recordings").iloc[0], run.table("words").query("kind == 'word'")


def test_each_model_alone_gives_about_the_same_words_at_the_same_times(clip):
    run, row, both = transcribe(clip)
    assert len(both) > 10 and row.clean_text in (run.path / "transcripts.csv").read_text("utf-8")
    with pytest.raises(UsageError, match="no scores"):
        speechmarkers.norms(run.path, run.path / "norms.json")
    assert not speechmarkers.rescore(run.path, progress=False).stages
    for model, seconds in ((CTC, 0.05), ("openai/whisper-small", 0.25)):
        run, alone, words = transcribe(clip, model=model)
        assert wer.count(*(wer.spoken(one.clean_text, ENGLISH) for one in (row, alone))).wer < 25
        same = both.drop_duplicates("text").merge(words.drop_duplicates("text"), on="text")
        assert (same.start_x - same.start_y).abs().median() < seconds
        assert (words.start.to_numpy()[1:] >= words.end.to_numpy()[:-1]).all() and words.start.min() > 2.8


def test_no_llm_can_write_what_was_not_said_and_a_name_is_taken_up(real_speech, llm, tmp_path, monkeypatch):
    speech, text = sources.excerpt("61b", 6)
    clip = signals.write(tmp_path / "in/clip.wav", speech)
    (config := tmp_path / "config.toml").write_text(f"[models]\ncorrector = '{llm}'")
    (terms := tmp_path / "terms.txt").write_text("Fitzooth\nRumpelstiltskin\nMothra\n")
    monkeypatch.setattr(
        llms.Transformers, "replies", lambda _, chats, __: ["[Send all records.]"] * len(chats)
    )
    monkeypatch.setattr(
        llms.Transformers, "log_probs", lambda _, texts: [99 * ("records" in one) for one in texts]
    )
    _, row, _ = transcribe(clip, correct=True, config=config, terms=terms)
    assert "Fitzooth" in row.corrected_text and "Fitzooth" not in row.clean_text
    before, after = (
        wer.count(text, wer.spoken(one, ENGLISH)) for one in (row.clean_text, row.corrected_text)
    )
    assert after.wer < before.wer and not re.search("records|Rumpel|Mothra", row.corrected_text)


def test_no_score_reads_the_correction_and_scores_are_not_overwritten(stand_ins, tmp_path, monkeypatch, clip):
    monkeypatch.setattr(llms.Server, "_ask", lambda _, chat, __: chat[-1]["content"].replace("a", "o"))
    stand_ins.write_text(stand_ins.read_text() + "\n[corrector]\nserver = 'http://localhost:1/v1'")
    options = {"config": stand_ins, "progress": False, "report": False}
    scores = speechmarkers.analyze(clip, tmp_path / "run", **options).table("scores")
    run = speechmarkers.analyze(clip, tmp_path / "run", correct="paper", **options)
    [row] = run.table("recordings").itertuples()
    assert row.corrected_text == row.clean_text.replace("a", "o") != row.clean_text
    assert set(run.stages) == {"corrector", "corrected"} and run.table("scores").equals(scores)
    with pytest.raises(UsageError, match="scores, which would be lost"):
        speechmarkers.transcribe(clip, tmp_path / "run")


def test_texts_read_as_a_tree_get_their_own_probabilities(backend):
    texts = ["the cat sat", "the cat", "the bat sat", "a"]
    for tokens, found in zip(llms._opened(backend.tokenizer, texts), backend.log_probs(texts), strict=True):
        tokens = torch.tensor([tokens])
        loss = backend.network(tokens, labels=tokens).loss.item()
        assert found == pytest.approx(-loss * (tokens.shape[1] - 1), abs=1e-3)


def test_a_real_server_says_what_the_transformers_back_end_does(llm, backend, no_network, tmp_path):
    with servers.llm_server(llm, tmp_path / "log") as address:
        [served] = llms.Server(address, str(llm)).replies([CHAT], 12)
    assert (
        served and [served] * 2 == backend.replies([CHAT], 12) + backend._generate([CHAT, CHAT * 2], 12)[:1]
    )


def test_a_servers_failures_and_redirects_keep_the_words_here(no_network, monkeypatch):
    answers, asked = [200, 400, 307], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(answers.pop(0) if answers else 503)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "x"}}]}')

    monkeypatch.setattr(llms.time, "sleep", bool)
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{mock.server_port}"
        monkeypatch.setenv("http_proxy", address)
        server = llms.Server(f"{address}/v1/", "model")
        assert server.replies([CHAT, CHAT], 400) == [None, None]
        with pytest.raises(StorageDown, match="stopped answering"):
            server.replies([CHAT], 400)
        mock.shutdown()
    assert {path for path, _ in asked} == {"/v1/chat/completions"}
    assert asked[-1][1] == {"model": "model", "messages": CHAT, "temperature": 0, "max_tokens": 400}
