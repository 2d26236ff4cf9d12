"""Our decoder against transformers' own, the searches on made-up models, and the shortcuts of a CPU."""

import random
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import signals
from benchmarks.emulation import bfloat16_cpu
from benchmarks.signals import RATE
from speechmarkers.actors import search
from speechmarkers.actors.acoustic import Acoustic
from speechmarkers.actors.decoder import Decoding
from speechmarkers.actors.drafts import Draft, punctuated
from speechmarkers.actors.hardware import set_up
from speechmarkers.actors.hub import find
from speechmarkers.actors.int8 import CentredInt8, Int8
from speechmarkers.actors.whisper import Whisper, _warped
from speechmarkers.config import load_config
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.languages import ENGLISH
from tests.builders import hearing

END, OPENING = 0, [8, 9]
USUAL, EXACT = (set_up(load_config(device="cpu", precision=name)) for name in ("auto", "float32"))
MODELS = load_config().models


def made_up(seed, text):
    """Every next token with its log-probability, likeliest first."""
    draw = random.Random(repr((seed, text)))
    odds = np.array([draw.random() ** 4 for _ in range(6)]) * [0.3, 1, 1, 1, 1, 1]
    return sorted(enumerate(np.log(odds / odds.sum())), key=lambda pair: -pair[1])


def follow(one, seed):
    """Answers a search as the decoder would: from the tokens in the slots that it names."""
    slots, asked, passes = OPENING[:-1], next(one), 0
    while True:
        slots, passes = slots + [token for token, _ in asked], passes + 1
        try:
            asked = one.send([made_up(seed, [slots[at] for at in seen]) for _, seen in asked])
        except StopIteration as ended:
            return ended.value, passes


@given(st.integers(), st.floats(0, 1))
def test_no_draft_changes_what_greedy_decoding_writes(seed, wrong):
    wanted, draw = [], random.Random(seed)
    while len(wanted) < 40 and (token := made_up(seed, OPENING + wanted)[0][0]) != END:
        wanted.append(token)
    draft = [draw.randrange(6) if draw.random() < wrong else token for token in wanted]
    [plain], _ = follow(search.greedy(OPENING, END, 40, None), seed)
    [found], passes = follow(search.greedy(OPENING, END, 40, lambda text: draft[len(text) :]), seed)
    assert (found.tokens, found.log_prob) == (wanted, pytest.approx(plain.log_prob))
    assert draft != wanted or passes <= len(wanted) // (search.DRAFT + 1) + 1


@given(st.integers(), st.sampled_from([0, 2]))
def test_a_beams_texts_differ_and_have_their_own_log_probabilities(seed, no_repeats_of):
    found, _ = follow(search.beam(OPENING, END, 8, 3, no_repeats_of), seed)
    assert len({tuple(text.tokens) for text in found}) == 3
    for text in found:
        tokens = text.tokens + [END] * (len(text.tokens) < 8)
        steps = [dict(made_up(seed, OPENING + tokens[:at]))[token] for at, token in enumerate(tokens)]
        assert text.log_prob == pytest.approx(sum(steps))
        assert not no_repeats_of or len(set(pairwise(tokens))) == len(tokens) - 1
    means = [text.log_prob / max(len(text.tokens), 1) for text in found]
    assert means == sorted(means, reverse=True)


def test_early_endings_do_not_crowd_out_a_likelier_text_that_is_still_going_on():
    def answer(text):
        """Six tokens of 7 are by far the likeliest text, but after each, the end is the next best."""
        if len(text) == len(OPENING) + 6:
            return [(END, -0.01), (7, -9)]
        return [(7, -0.1), (END, -3), (1, -20), (2, -20)]

    one = search.beam(OPENING, END, 20, 2)
    slots, asked = OPENING[:-1], next(one)
    with pytest.raises(StopIteration) as ended:
        while True:
            slots = slots + [token for token, _ in asked]
            asked = one.send([answer([slots[at] for at in seen]) for _, seen in asked])
    assert ended.value.value[0].tokens == [7] * 6


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8))
def test_warping_finds_planted_starts(lengths):
    owners = np.repeat(np.arange(len(lengths)), lengths)
    fit = np.where(owners == np.arange(len(lengths))[:, None], 1.0, -1.0)
    assert _warped(fit).tolist() == np.cumsum([0, *lengths[:-1]]).tolist()


def test_a_draft_has_marks_at_its_pauses():
    assert punctuated(hearing("so i went 8 home").words) == " so I went. Home."


@pytest.mark.skipif(not USUAL.int8, reason="needs an x86 CPU")
@pytest.mark.parametrize("kind", [Int8, CentredInt8])
def test_int8_bears_huge_channels_and_each_window_is_its_own(kind):
    torch.manual_seed(0)
    linear, states = torch.nn.Linear(256, 64).requires_grad_(False), torch.randn(2, 50, 256)
    states[:, :, 3] += 40
    states[1] *= 1000
    found, wanted = kind(linear)(states), linear(states)
    assert all((found[at] - wanted[at]).norm() < 0.03 * wanted[at].norm() for at in range(2))
    assert torch.allclose(kind(linear)(states[:1]), found[:1], atol=1e-4)


def test_the_acoustic_models_fast_layers_give_its_own_letters():
    sound = torch.tensor(signals.read(SAMPLE)[None, : 5 * RATE])
    fast, exact = (Acoustic(find(MODELS.acoustic), one, ENGLISH).network for one in (USUAL, EXACT))
    found, wanted = (one((sound / sound.std()).to(one.dtype)).logits.argmax(-1) for one in (fast, exact))
    assert (found == wanted).float().mean() > 0.96 and (wanted > 0).sum() > 20


@pytest.mark.skipif(not USUAL.int8, reason="needs an x86 CPU")
def test_the_layers_for_bfloat16_keep_the_letters_and_the_likely_tokens(exact):
    whisper, windows, encoded = exact
    half, sound = replace(USUAL, bfloat16=True), torch.tensor(windows[1][None] / windows[1].std())
    with bfloat16_cpu():
        letters = Acoustic(find(MODELS.acoustic), half, ENGLISH).network(sound.bfloat16()).logits
        fast = Whisper(find(MODELS.clean), half)
        [[reading]] = fast.decode(fast.encode(windows[:1]), "en", 1)
    wanted = Acoustic(find(MODELS.acoustic), EXACT, ENGLISH).network(sound).logits
    assert letters.dtype is torch.bfloat16
    assert (letters.float().softmax(-1) - wanted.softmax(-1)).abs().amax(-1).mean() < 0.02
    assert reading.tokens == whisper.decode(encoded[:1], "en", 1)[0][0].tokens


@pytest.fixture(scope="module")
def exact():
    """Whisper in float32, and two windows of different lengths."""
    sound, whisper = signals.read(SAMPLE), Whisper(find(MODELS.clean), EXACT)
    windows = [sound[: 2 * RATE], sound[: 5 * RATE]]
    return whisper, windows, whisper.encode(windows)


@pytest.mark.parametrize(
    ("own", "drafted", "behind", "chosen"),
    [
        (" hurried", " hurled", 1.5, "draft"),
        (" hurried", " hurled", 2.5, "own"),
        (" Smith", " smith", 0.5, "own"),
        (",", " and", 0.5, "own"),
        (" 6", " six", 0.5, "own"),
    ],
)
def test_a_draft_settles_close_calls_between_words_only(own, drafted, behind, chosen):
    tokenizer = SimpleNamespace(
        decode=lambda tokens: [own, drafted][tokens[0]],
        tokenizer=SimpleNamespace(encode=lambda *_, **__: SimpleNamespace(offsets=[])),
    )
    token, _ = Draft("", tokenizer, margin=2).choose([(0, -0.3), (1, -0.3 - behind)], guessed=1)
    assert ["own", "draft"][token] == chosen


@pytest.mark.parametrize("together", [False, True])
def test_greedy_decoding_is_transformers_own_with_any_draft(exact, together, monkeypatch):
    whisper, _, encoded = exact
    monkeypatch.setattr(whisper.decoder, "together", together)
    network = EXACT.load(find(MODELS.clean), "WhisperForConditionalGeneration")
    states = transformers.modeling_outputs.BaseModelOutput(torch.stack([one.states for one in encoded]))
    written = network.generate(encoder_outputs=states, language="en", task="transcribe").tolist()
    wanted = [[token for token in row if token < network.config.eos_token_id] for row in written]
    right = [whisper.tokenizer.decode(tokens).lower() for tokens in wanted]
    passes, read = [], Decoding.read
    monkeypatch.setattr(Decoding, "read", lambda *given: passes.append(1) or read(*given))
    assert [one.tokens for [one] in whisper.decode(encoded, "en", 1, drafts=right)] == wanted
    assert len(passes) <= len(wanted[1]) / 2 + 1
    assert [one.tokens for [one] in whisper.decode(encoded, "en", 1, drafts=["", " no such words"])] == wanted


@pytest.mark.parametrize(("beam", "drafts"), [(1, []), (1, [" last summer we took"]), (5, [])])
def test_the_fillers_probabilities_are_those_after_each_word_of_the_reading(exact, beam, drafts):
    whisper, _, encoded = exact
    [[reading, *_]] = whisper.decode(encoded[1:], "en", beam, drafts=drafts, fillers=["um"])
    tokenizer = whisper.tokenizer_for("en")
    states = whisper.listen(encoded[1:]).read([whisper.opening("en") + tokenizer.encode(" Last summer we")])
    logits = whisper.decoder.head(states)[0, -1, : tokenizer.eot + 1]
    wanted = logits.softmax(-1)[tokenizer.encode(" um") + tokenizer.encode(" Um")].sum().item()
    assert len(reading.fillers) == len(reading.text.split()) + 1
    assert reading.text.startswith("Last summer we ")
    assert reading.fillers[3]["um"] == pytest.approx(wanted, rel=0.02)


def test_low_precision_and_thinned_filling_leave_the_likely_tokens_as_they_are(exact):
    whisper, windows, encoded = exact
    fast = Whisper(find(MODELS.clean), USUAL)
    thinned = fast.encode(windows)
    assert len(thinned[0].states) < len(thinned[1].states) < len(encoded[1].states) / 2
    readings = fast.decode(thinned, "en", 5)
    torch.set_num_threads(1)
    try:
        assert readings[1] == fast.decode(thinned[1:], "en", 5)[0]
    finally:
        torch.set_num_threads(USUAL.threads)
    tokens = [whisper.opening("en") + readings[1][0].tokens]
    found, wanted = (
        one.decoder.head(one.listen(states[1:]).read(tokens))[0, 3:].softmax(-1)
        for one, states in ((fast, thinned), (whisper, encoded))
    )
    assert (found - wanted).abs().amax(-1).mean() < 0.03
    assert fast.languages(thinned)[1]["en"] > 0.9
