"""The `small` preset's real models, against what transformers gives when asked plainly."""

import json

import numpy as np
import pytest
import torch

import speechmarkers
from benchmarks.measures import Detection, word_errors
from speechmarkers.actors.grammar import Grammar
from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import resolve
from speechmarkers.actors.infilling import Infilling
from speechmarkers.actors.lexicon import Lexicon
from speechmarkers.actors.perplexity import Perplexity
from speechmarkers.actors.tagger import Tagger
from speechmarkers.annotate.transcript import build_transcript
from speechmarkers.config import load_config
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.languages import DUTCH, ENGLISH
from tests.builders import words


@pytest.fixture(scope="module")
def load():
    config = load_config(precision="float32", device="cpu")
    models, hardware = resolve(config.models), set_up(config)
    return lambda actor, job, **settings: actor(models[job], hardware, **settings)


def transcript(text, chunk_words=200):
    return build_transcript(words(text), [], (), chunk_words)


def test_the_demo_finds_what_was_planted_in_the_sample(tmp_path):
    known, run = (
        json.loads(SAMPLE.with_suffix(".json").read_text()),
        speechmarkers.demo(tmp_path, progress=False),
    )
    assert word_errors(known["text"], run.table("recordings").clean_text[0], fluent=True)[0] <= 1
    found = {"pauses": run.table("pauses"), "fillers": run.table("words").query("kind == 'filler'")}
    for kind, rows in found.items():
        detection = Detection()
        detection.add(known[kind], rows[["start", "end"]].to_numpy().tolist())
        assert detection.f1 == 1
        assert detection.length_error < 0.06


def test_lemmas_and_phonemes():
    found = Lexicon(ENGLISH)(words("children went through the church uh:filler"))
    assert [(word.lemma, word.phonemes) for word in found[:5]] == [
        ("child", 7),
        ("go", 4),
        ("through", 3),
        ("the", 2),
        ("church", 3),
    ]
    assert found[3].frequency > 100 * found[4].frequency
    assert [(word.lemma, word.phonemes) for word in Lexicon(DUTCH)(words("fietsen"))] in (
        [("fiets", 6)],
        [("fietsen", 6)],
    )


def test_tags_and_vectors(load):
    text = "The old dog doesn't chase well- fed cats. A puppy barked at the kitten. Inflation raised rates."
    dog, puppy, money = load(Tagger, "tags", with_vectors=True)(transcript(text))
    assert dog.tags[:5] + dog.tags[-1:] == ["DET", "ADJ", "NOUN", "AUX", "VERB", "NOUN"]
    near, far = (np.corrcoef(dog.vector, other.vector)[0, 1] for other in (puppy, money))
    assert near > far + 0.2


def test_grammar_is_t5s_own_choice_between_its_two_answers(load):
    actor = load(Grammar, "grammar")
    texts = ["The boy kicked the ball.", "Boy ball the kick is."]
    found = [reading.acceptability for reading in actor(transcript(" ".join(texts)))]
    assert found[0] > found[1]
    inputs = actor.tokenizer(f"cola sentence: {texts[1]}", return_tensors="pt")
    answers = [
        actor.tokenizer(answer, return_tensors="pt").input_ids for answer in ("acceptable", "unacceptable")
    ]
    good, bad = (torch.exp(-actor.network(**inputs, labels=ids).loss * ids.numel()).item() for ids in answers)
    assert found[1] == pytest.approx(good / (good + bad), abs=0.01)


def test_infilling_is_the_masked_sentences_mean_log_probability(load):
    actor = load(Infilling, "infilling")
    found = actor(transcript("It rained. We stayed at home. Then it cleared."))[1].infilling
    inputs = actor.tokenizer("It rained.<extra_id_0> Then it cleared.", return_tensors="pt")
    labels = actor.tokenizer("<extra_id_0> We stayed at home.", return_tensors="pt").input_ids
    log_probs = actor.network(**inputs, labels=labels).logits[0].log_softmax(-1)
    assert found == pytest.approx(log_probs[range(labels.numel()), labels[0]][1:-1].mean().item(), abs=1e-4)


def test_infilling_in_padded_batches_is_the_same(load):
    actor, text = (
        load(Infilling, "infilling"),
        transcript("It rained. We all stayed at home. Then it cleared."),
    )
    actor.batches.size = 1
    alone = [one.infilling for one in actor(text)]
    actor.batches.size = 8
    assert [one.infilling for one in actor(text)] == pytest.approx(alone, abs=1e-3)


def test_perplexity_is_gpt2s_own_loss_and_slides_past_its_window(load):
    actor = load(Perplexity, "perplexity")
    text = "It rained. We stayed at home."
    readings = actor(transcript(text))
    ids = actor.tokenizer(f"<|endoftext|>{text}", return_tensors="pt").input_ids
    mean = sum(one.surprisal for one in readings) / sum(one.predicted for one in readings)
    assert mean == pytest.approx(actor.network(ids, labels=ids).loss.item(), abs=1e-4)
    long = actor(transcript("We stayed at home. " * 230, chunk_words=1000))
    assert {one.predicted for one in long} == {5}
    assert max(one.surprisal for one in long[20:]) < 1
