"""The generator of impaired-sounding speech plants what it says that it plants."""

import numpy as np
import pytest

from benchmarks import signals
from benchmarks.impair import Impairment, impair
from benchmarks.signals import RATE

TIMES = np.arange(12 * RATE) / RATE
VOWEL = sum(np.sin(2 * np.pi * 125 * harmonic * TIMES) / harmonic for harmonic in range(1, 40))
SOUND = (0.1 * VOWEL * (TIMES > 2) + 1e-4 * signals.coloured_noise(12, 1, np.random.default_rng(0))).astype(
    np.float32
)
WORDS = [("the" if at % 2 else "cat", 2 + at / 2, 2.5 + at / 2) for at in range(20)]


def test_it_is_seeded_and_its_pauses_are_the_rooms_own_noise():
    settings = Impairment(pauses=0.3, fillers=0.3, repeats=0.2, dropped=0.3)
    sound, planted = impair(SOUND, WORDS, settings, seed=1)
    np.testing.assert_array_equal(sound, impair(SOUND, WORDS, settings, seed=1)[0])
    assert planted != impair(SOUND, WORDS, settings, seed=2)[1]
    assert planted.pauses and planted.fillers and planted.repeats
    assert planted.words.count("cat") == 10 > planted.words.count("the")
    for start, end in planted.pauses:
        assert sound[round((start + 0.01) * RATE) : round((end - 0.01) * RATE)].std() == pytest.approx(
            1e-4, rel=0.5
        )
    for start, end in planted.fillers + planted.repeats:
        assert sound[round(start * RATE) : round(end * RATE)].std() > 0.02


def test_slowing_noise_and_the_telephone_band_are_as_asked():
    def changed(**settings):
        return impair(SOUND, WORDS, Impairment(**settings), seed=0)[0]

    assert len(changed(tempo=0.8)) == pytest.approx(len(SOUND) / 0.8, rel=0.01)
    assert changed(speech_to_noise=20)[:RATE].std() == pytest.approx(SOUND[-RATE:].std() / 10, rel=0.2)
    spectrum = np.abs(np.fft.rfft(changed(telephone=True)[-RATE:]))
    assert max(spectrum[125], spectrum[4875]) < spectrum[1000] / 20
