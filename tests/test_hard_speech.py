"""Real speech made hard, through the `small` preset's real models in one run."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter

import speechmarkers
from benchmarks import signals, sources
from benchmarks.measures import word_errors
from benchmarks.signals import RATE
from speechmarkers.scores import SCORES

TIMING = ["seconds", "words_per_second", "time_spoken_ratio", "articulation_rate", "pauses_per_word"]


class Case:
    """The recordings, what is known about them, and the run's tables."""

    def __init__(self, folder):
        self.rng = np.random.default_rng(0)
        self.speech, self.text = sources.excerpt("1089a", 12)
        self.timed = sources.word_times(self.speech, self.text)
        self.cut = self.timed[12][2]
        rows = ["file,channel"]
        for name, sound in self.recordings().items():
            signals.write(folder / f"{name}.flac", sound)
            rows.append(f"{name}.flac,{2 if name == 'interview' else ''}")
        (folder / "sheet.csv").write_text("\n".join(rows))
        self.run = speechmarkers.analyze(folder / "sheet.csv", folder / "run", progress=False)
        self.rows, self.scores = (self.run.table(name).set_index("id") for name in ("recordings", "scores"))

    def recordings(self):
        speech, rng = self.speech, self.rng
        dutch = [
            signals.read(sources.DUTCH / row["file"])
            for row in sources.table(sources.DUTCH / "manifest.tsv")[:5]
        ]
        syllables = [speech[at : at + 2400] for at in range(RATE // 2, 10 * RATE, 2400)]
        return {
            "plain": speech,
            "silence": np.zeros(10 * RATE),
            "hum": signals.hum(10, rng),
            "music": signals.music(15, rng),
            "clatter": signals.clatter(15, rng),
            "long pause": np.concatenate([self.part(0, self.cut), self.room(20), self.part(self.cut, 99)]),
            "late": np.concatenate([np.zeros(40 * RATE), speech]),
            "late in a room": np.concatenate([self.room(40), speech]),
            "quiet": speech * 10**-1.5,
            "drop in level": np.concatenate([self.part(0, self.cut), self.part(self.cut, 99) * 10**-1.5]),
            "vowel": np.concatenate([self.room(0.5), self.vowel(8), self.room(0.5)]),
            "inverted": [speech, -speech],
            "fast": signals.slowed(speech, 1.6),
            "whispered": signals.whispered(speech, rng),
            "mid-sentence": self.part(self.timed[3][1], 99),
            "fifteen words": self.part(0, self.timed[14][2]),
            "six times": self.again(self.part(self.timed[0][1], self.timed[5][2]), 6),
            "six times short": self.again(self.part(self.timed[1][1], self.timed[2][2]), 6),
            "one word": self.again(self.part(*next(word[1:] for word in self.timed if word[0] == "fat")), 70),
            "jargon": np.concatenate(
                [syllables[at] * np.hanning(2400) ** 0.2 for at in rng.permutation(len(syllables))]
            ),
            "dutch": np.concatenate([part for clip in dutch for part in (clip, np.zeros(RATE // 2))]),
            "interview": self.interview(),
        }

    def part(self, start, end):
        return self.speech[round(start * RATE) : round(end * RATE)]

    def room(self, seconds):
        return signals.room_noise(self.speech, seconds, self.rng)

    def vowel(self, seconds):
        """An "ah": pulses at a wavering 120 Hz, through three formants."""
        pitch = 120 + 2 * np.sin(np.arange(seconds * RATE) * 2 * np.pi * 5 / RATE)
        sound = lfilter([1], [1, -0.95], np.diff(np.cumsum(pitch / RATE) // 1, prepend=0))
        for hertz, width in ((730, 90), (1090, 110), (2440, 170)):
            radius = np.exp(-np.pi * width / RATE)
            sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
        return 0.1 * (sound - sound.mean()) / sound.std()

    def again(self, sound, times):
        copies = [signals.slowed(sound, self.rng.uniform(0.9, 1.1)) for _ in range(times)]
        return np.concatenate(
            [part for copy in copies for part in (self.room(self.rng.uniform(0.4, 0.6)), copy)]
        )

    def interview(self):
        """Five answers, each 0.8 s after a question. Each microphone hears the other speaker 20 dB down."""
        other, text = sources.excerpt("237a", 14)
        asked = sources.word_times(other, text)
        left, right = [], []
        for turn in range(5):
            question = other[round(asked[6 * turn][1] * RATE) : round(asked[6 * turn + 5][2] * RATE)]
            answer = self.part(self.timed[5 * turn][1], self.timed[5 * turn + 4][2])
            left += [question, np.zeros(round(1.3 * RATE) + len(answer))]
            right += [np.zeros(len(question) + round(0.8 * RATE)), answer, np.zeros(RATE // 2)]
        left, right = np.concatenate(left), np.concatenate(right)
        noise = self.room(len(left) / RATE)
        return [left + 0.1 * right + noise, right + 0.1 * left + noise[::-1]]

    def table(self, table, name):
        rows = self.run.table(table)
        return rows[rows.id == name]

    def said(self, name):
        return " ".join(self.table("words", name).query("kind == 'word'").text)

    def wer(self, name, text=None):
        edits, total = word_errors(text or self.text, self.said(name))
        return edits / total


@pytest.fixture(scope="module")
def case(real_speech, tmp_path_factory):
    return Case(tmp_path_factory.mktemp("hard"))


def test_plain_speech_is_transcribed_and_every_score_is_there_or_explained(case):
    assert not case.run.failed
    assert case.wer("plain") < 0.1
    for name, scores in case.scores[list(SCORES)].iterrows():
        assert set(scores.index[scores.isna()]) == set(case.table("missing", name).score)


@pytest.mark.parametrize("name", ["silence", "hum", "music", "clatter"])
def test_no_speech_gives_no_words_and_says_so(case, name):
    assert case.table("words", name).empty
    assert (case.rows.speech_found[name], case.rows.warning[name]) == (False, "No speech was found.")
    assert set(case.table("missing", name).reason) == {"no speech was found"}


def test_twenty_seconds_of_room_noise_are_one_pause_and_the_word_ends_with_its_sound(case):
    [pause] = case.table("pauses", "long pause").query("end - start > 3").itertuples()
    assert (pause.start, pause.end) == pytest.approx((case.cut, case.cut + 20), abs=0.08)
    assert len(case.said("long pause").split()) == len(case.said("plain").split())


@pytest.mark.parametrize("name", ["late", "late in a room", "quiet", "inverted"])
def test_the_same_speech_gives_the_same_words_and_timing(case, name):
    assert case.said(name) == case.said("plain")
    assert case.scores.loc[name, TIMING].tolist() == pytest.approx(
        case.scores.loc["plain", TIMING].tolist(), rel=0.03
    )


@pytest.mark.parametrize("name", ["late", "inverted"])
def test_digital_silence_or_an_inverted_channel_changes_no_score(case, name):
    found, plain = (case.scores.loc[row, list(SCORES)].tolist() for row in (name, "plain"))
    assert found == pytest.approx(plain, rel=5e-3, nan_ok=True)


def test_a_drop_of_thirty_decibels_loses_no_words(case):
    assert len(case.said("drop in level").split()) == len(case.text.split())
    assert case.wer("drop in level") <= case.wer("plain")


def test_a_sustained_vowel_is_voice_but_no_word_or_filler(case):
    words = case.table("words", "vowel")
    assert set(words.kind) == {"other"}
    assert (words.end - words.start).sum() == pytest.approx(8, abs=0.2)
    assert case.scores.seconds["vowel"] == pytest.approx(8, abs=0.2)


def test_word_times_are_in_order_even_in_fast_speech(case):
    assert case.wer("fast") < 0.25
    for _, words in case.run.table("words").groupby("id"):
        assert (words.start < words.end).all()
        assert all(one.end <= other.start for one, other in pairwise(words.itertuples()))


def test_whispered_speech_is_speech(case):
    assert case.wer("whispered") < 0.35
    assert case.scores.time_spoken_ratio["whispered"] == pytest.approx(
        case.scores.time_spoken_ratio["plain"], abs=0.1
    )


def test_a_clip_that_starts_in_mid_sentence_is_whole(case):
    assert case.wer("mid-sentence", " ".join(case.text.split()[3:])) < 0.15
    assert case.scores.acoustic_cer.max() < 1.2


@pytest.mark.parametrize(("name", "length"), [("six times", 6), ("six times short", 2)])
def test_a_phrase_said_six_times_stands_six_times(case, name, length):
    said = case.said(name).split()
    assert said == said[:length] * 6


def test_one_word_for_a_minute_is_kept(case):
    words = case.table("words", "one word")
    assert (words.kind == "word").sum() == pytest.approx(70, abs=5)
    assert (words.heard != "").mean() > 0.9
    assert case.scores.ttr["one word"] < 0.1


def test_jargon_is_kept_and_is_no_other_language(case):
    assert case.scores.seconds["jargon"] > 8.5
    assert len("".join(case.table("words", "jargon").heard)) > 40
    assert case.rows.other_language.dropna().index.tolist() == ["dutch"]


def test_dutch_does_not_pass_for_impaired_english(case):
    assert case.rows.other_language["dutch"] == "nl"
    assert "not English (it seems to be Dutch, 'nl')" in case.rows.warning["dutch"]
    assert case.scores.loc["dutch", list(SCORES)].isna().all()


def test_fifteen_words_get_every_score_that_can_be_had(case):
    assert case.scores.words["fifteen words"] == 15
    assert case.rows.too_short["fifteen words"]
    assert case.table("chunks", "fifteen words").short.tolist() == [True]
    assert case.scores.loc["fifteen words", ["ttr", "mattr_10", "perplexity", "noun_ratio"]].notna().all()
    assert "needs 50 words, has 15" in case.table("missing", "fifteen words").reason.tolist()


def test_a_channel_gives_the_participant_alone_and_questions_are_not_pauses(case):
    assert case.wer("interview", " ".join(case.text.split()[:25])) < 0.25
    assert case.table("words", "interview").turn.nunique() == 5
    assert case.table("pauses", "interview").query("end - start > 1").empty
    assert case.scores.response_latency["interview"] == pytest.approx(0.8, abs=0.1)
