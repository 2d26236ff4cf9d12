"""Quiet and muffled speech: which stretches are made louder for the models, and which count as speech."""

from dataclasses import replace

import numpy as np
import pytest

from speechmarkers.annotate.levelling import gains
from speechmarkers.annotate.sound import Sound
from tests.builders import hearing


def decibels(*stretches):
    """The gain over stretches of 2 s: each has syllables at a level in dB, and voice in them or none."""
    syllables = np.arange(200) % 25 < 15
    level = np.concatenate([np.where(syllables, peak, peak - 25.0) for peak, _ in stretches])
    voiced = np.concatenate([syllables & has_voice for _, has_voice in stretches])
    return (20 * np.log10(gains(level, voiced)))[100::200].tolist()


def test_speech_thirty_decibels_down_is_brought_near_the_rest():
    assert decibels((-20, True), (-50, True), (-20, True)) == pytest.approx([0, 27, 0], abs=0.1)


def test_ordinary_changes_of_level_and_quiet_noises_are_left_alone():
    assert decibels((-20, True), (-32, True), (-50, False), (-20, True)) == [0, 0, 0, 0]


def test_speech_that_leaves_the_detector_in_doubt_for_long_is_speech_and_a_brief_stir_is_not():
    activity = hearing("we all went down 0.5 to the sea").sound.activity
    spoken = activity.voice > 0
    doubtful = np.where(np.arange(len(spoken)) < 180, 0.7, 0.2) * spoken
    assert Sound(replace(activity, voice=doubtful)).vocal[spoken].all()
    stirred = np.where(np.arange(len(spoken)) < 75, 0.7, 0.1) * spoken
    assert not Sound(replace(activity, voice=stirred)).vocal.any()
