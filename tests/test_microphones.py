"""Channels and tracks as evidence of who speaks, and one voice that stays one wherever it is."""

import numpy as np
import pytest
from scipy.signal import resample_poly

import speechmarkers
from benchmarks import dialogues, signals, sources, speakers
from speechmarkers import audio
from speechmarkers.actors.voice import Voice
from speechmarkers.annotate.diarization import find_voices
from speechmarkers.annotate.voices import tell_apart
from speechmarkers.records import RATE, Microphone, Survey, Voiceprints
from tests.test_audio import SPEECH, heard
from tests.test_media import write_tracks
from tests.test_turns import voiceprints

LOW_VOICE = resample_poly(SPEECH, 4, 3).astype(np.float32)
PLACE = np.linspace(0, 1, len(SPEECH))


def taking_turns(first=SPEECH, second=LOW_VOICE):
    """A channel each. They speak for 3 s in turn, starting at 0, 4, 8 and 12 s."""
    channels = np.zeros((2, 16 * RATE), np.float32)
    for turn in range(4):
        said = (first, second)[turn % 2][turn // 2 * 3 * RATE :][: 3 * RATE]
        channels[turn % 2, 4 * turn * RATE :][: 3 * RATE] = said
    return channels


def panned(place):
    return np.array([SPEECH * np.cos(place * np.pi / 2), SPEECH * np.sin(place * np.pi / 2)])


def voices_of(folder, channels):
    return speakers.voices(signals.write(folder / "a.wav", channels))


@pytest.mark.parametrize("bleed", [60, 15, 6])
def test_two_microphones_give_two_voices_whatever_bleeds(tmp_path, bleed):
    channels = dialogues.with_bleed(taking_turns(), bleed, np.random.default_rng(0))
    script = voices_of(tmp_path, channels[::-1] * [[0.1], [1]])
    assert script.channels == {"1": 2, "2": 1}
    assert [one.time.start for one in script.utterances] == pytest.approx([0, 3.5, 7.5, 11.5], abs=0.6)


def test_a_single_word_on_its_own_channel_is_a_voice(tmp_path):
    channels = taking_turns()
    channels[1, 5 * RATE :] = 0
    assert voices_of(tmp_path, channels).channels == {"1": 1, "2": 2}


def test_among_six_channels_the_copies_and_the_dead_are_no_voices(tmp_path):
    first, second = taking_turns()
    script = voices_of(tmp_path, [0 * first, first, -first / 2, 0 * first, second, second])
    assert script.channels == {"1": 2, "2": 5}


ONE_PERSON = {
    "panned": lambda rng: panned(0.1),
    "moving": lambda rng: panned(PLACE),
    "jumping": lambda rng: panned(PLACE > 0.5),
    "inverted": lambda rng: [SPEECH, -SPEECH],
    "dead": lambda rng: [0 * SPEECH, SPEECH],
    "hissing": lambda rng: [SPEECH, dialogues.noise_below(SPEECH, 15, 1, rng)],
    "noisier": lambda rng: [SPEECH, SPEECH + dialogues.noise_below(SPEECH, 5, 1, rng)],
    "near and far": lambda rng: [SPEECH, dialogues.from_afar(SPEECH, rng) / 4],
}


@pytest.mark.parametrize("kind", ONE_PERSON)
def test_one_person_in_stereo_is_one_voice(tmp_path, kind):
    script = voices_of(tmp_path, ONE_PERSON[kind](np.random.default_rng(0)))
    assert (script.speakers, script.channels) == (["1"], {})


def test_a_second_tracks_copy_makes_no_echo(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", [[(0, SPEECH)], [(0, np.roll(SPEECH, 640))]], "pcm_s16le")
    assert np.corrcoef(heard(path), SPEECH)[0, 1] > 0.999


def test_a_picked_channel_keeps_its_speech_under_the_others_and_loses_the_bleed(tmp_path):
    channels = taking_turns()
    channels[1, 8 * RATE : 11 * RATE] = 3 * LOW_VOICE[6 * RATE : 9 * RATE]
    channels = dialogues.with_bleed(channels, 25, np.random.default_rng(0))
    path = str(signals.write(tmp_path / "a.wav", channels))
    [span] = audio.spans(path, audio.survey(path, 1))
    activity = Voice()(span)
    own = (activity.voice > 0.5) & ~activity.other
    assert own[410:750].sum() + own[1210:].sum() < 10
    assert own[800:1100].sum() > 0.9 * (activity.voice[800:1100] > 0.8).sum() > 150


def test_two_people_who_share_a_microphone_are_told_apart_beside_a_third():
    people = np.tile([0, 0, 1, 1, 2, 2], 5)
    prints = Voiceprints(*voiceprints(people, 0)[::-1], np.ones(len(people)), np.where(people == 2, 2, 1))
    microphones = [Microphone(channel, 1, 0, 30) for channel in (1, 2)]
    script = find_voices([prints], Survey(45, [0.5, 0.5], microphones, 0, []))
    assert [one.speaker for one in script.utterances] == ["1", "2", "3"] * 5
    assert script.channels == {"3": 2}


def test_a_voice_of_short_phrases_alone_is_found():
    people = np.tile([0, 1], 8)
    prints, times = voiceprints(people, 0)
    times[people == 1, 1] -= 0.7
    assert tell_apart(prints, times, np.ones(len(people))).tolist() == people.tolist()


def test_a_muffled_voice_is_not_taken_for_fillers():
    people = np.tile([0, 0, 1, 1], 5)
    assert tell_apart(*voiceprints(people, 0), np.where(people, 4, 8)).tolist() == people.tolist()


@pytest.mark.parametrize("reader", ["61a", "672a", "4992a"])
def test_a_reader_who_leans_back_is_one_voice(real_speech, reader):
    samples, _ = sources.excerpt(reader, 20)
    far = np.arange(len(samples)) > len(samples) / 2
    moved = np.where(far, signals.reverberant(samples, 0.5, np.random.default_rng(0)) / 4, samples)
    assert speakers.voices(moved).speakers == ["1"]


def test_each_track_has_a_row_and_choosing_one_recognises_nothing_again(tmp_path):
    path = write_tracks(tmp_path / "talk.mp4", [[(0, track)] for track in taking_turns()[::-1]])
    first = speechmarkers.analyze(path, tmp_path / "run", progress=False)
    assert first.ok == ["talk#1", "talk#2"]
    words = first.table("words").query("id == 'talk#1'")
    assert len(words) > 8 and (words.start % 8 < 3.1).all()
    (tmp_path / "sheet.csv").write_text("file,channel\ntalk.mp4,2\n")
    for given, options in (
        (path, {"participant": "1"}),
        (path, {"channel": 2}),
        (tmp_path / "sheet.csv", {}),
    ):
        chosen = speechmarkers.analyze(given, tmp_path / "run", progress=False, **options)
        assert (chosen.ok, chosen.stages) == (["talk"], {})
        assert chosen.table("words").start.tolist() == words.start.tolist()
