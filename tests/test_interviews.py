"""An interview spliced from two readers, through the real models in each way that users bring it."""

import shutil
from itertools import groupby

import numpy as np
import pandas as pd
import pylangacq
import pytest
from praatio import textgrid

import speechmarkers
from benchmarks import dialogues, signals, sources
from benchmarks.measures import word_errors
from speechmarkers import UsageError
from tests.builders import assert_same_tables, chat, europarl

RECOGNITION = {"acoustic", "clean"}
SITE = "bank/English/Aphasia/Site"


class Interview:
    """Two men: the interviewer, who says the most, and the participant."""

    def __init__(self, folder):
        self.folder = folder
        readings = [
            (sound, sources.word_times(sound, text))
            for sound, text in (sources.excerpt(name, 20) for name in ("7127a", "1089a"))
        ]
        sound, said = dialogues.splice(
            readings, dialogues.Style((12, 14), (9, 11), (0.5, 0.9)), seed=0, seconds=24
        )
        self.turns = [(speaker, list(words)) for speaker, words in groupby(said, key=lambda word: word[0])]
        self.words = [word for word in said if word[0] == 1]
        self.text = " ".join(word[1] for word in self.words)
        self.audio = signals.write(folder / "talk.wav", sound)
        self.first = speechmarkers.analyze(self.audio, folder / "run", progress=False)

    def lines(self):
        lines = []
        for speaker, words in self.turns:
            text, bullet = (
                " ".join(word[1] for word in words),
                f"•{words[0][2] * 1000:.0f}_{words[-1][3] * 1000:.0f}•",
            )
            lines.append(f"*{('INV', 'PAR')[speaker]}: {text} . {bullet}")
        return lines

    def analyze(self, run, inputs=None, **options):
        return speechmarkers.analyze(inputs or self.audio, run, progress=False, prune=True, **options)

    def errors(self, result, row=0):
        return word_errors(self.text, result.table("recordings").clean_text[row])[0]


@pytest.fixture(scope="module")
def interview(real_speech, tmp_path_factory):
    return Interview(tmp_path_factory.mktemp("interview"))


@pytest.fixture
def run(interview, tmp_path):
    """Finished work is shared by content, so a copy spares each test the recognition."""
    return shutil.copytree(interview.first.path, tmp_path / "run")


def test_with_no_hint_each_voice_has_a_row(interview):
    rows = interview.first.table("recordings")
    assert (rows.id.tolist(), rows.chosen.any()) == (["talk#1", "talk#2"], False)
    assert rows.first_heard[1] == pytest.approx(interview.words[0][2], abs=0.1)
    assert interview.errors(interview.first, 1) <= 3
    assert '"He hoped there would be' in str(interview.first)


def test_a_moment_or_a_choice_picks_the_participant(interview, run):
    with pytest.raises(UsageError, match="has the voices 1, 2"):
        speechmarkers.rescore(run, participant=["talk=3"])
    for result in (
        interview.analyze(run, participant_at=interview.words[3][2]),
        speechmarkers.rescore(run, participant={"talk": 2}),
    ):
        assert (result.ok, result.stages) == (["talk"], {})
        assert result.table("scores").words[0] == interview.first.table("scores").words[1]


def test_aphasiabank_end_to_end(interview, run, tmp_path):
    (site := tmp_path / SITE).mkdir(parents=True)
    shutil.copy(interview.audio, site / "site01a.wav")
    lines = interview.lines()
    body = ["@G: Cat", *lines[:4], "@G: BNT", *lines[4:], "*PAR: too late . •90000_91000•"]
    for name in ("site01a", "site02a"):
        (site / f"{name}.cha").write_text(chat("\n".join(body)))
    result = interview.analyze(run, tmp_path / "bank")
    ok, failed = result.table("recordings").itertuples()
    assert (ok.speaker, ok.subtype, ok.aq, ok.visit, ok.utterances_unusable) == (
        "site01",
        "Broca",
        73.9,
        1,
        1,
    )
    assert (failed.status, failed.subtype) == ("failed", "Broca") and "media is missing" in failed.error
    assert interview.errors(result) <= 3
    tasks, [whole] = result.table("task_scores").set_index("task"), result.table("scores").itertuples()
    assert whole.words == tasks.words["Cat"] and tasks.words["BNT"] > 5
    assert whole.words_per_turn == whole.words / 2 and result.table("pauses").eval("end - start").max() < 1

    human = interview.analyze(run, tmp_path / "bank", transcript="human")
    assert not RECOGNITION & set(human.stages) and not human.failed
    words = human.table("words").query("id.str.endswith('01a') and kind == 'word'")
    assert " ".join(words.text) == interview.text
    assert np.abs(words.start - [word[2] for word in interview.words]).mean() < 0.03
    heard, unheard = human.table("scores").itertuples()
    assert (
        heard.perplexity == unheard.perplexity and np.isnan(unheard.acoustic_wer) and heard.acoustic_wer < 0.2
    )


def test_a_turns_file_and_a_sheets_text(interview, run, tmp_path):
    own = [words for speaker, words in interview.turns if speaker]
    lines = [
        f"SPEAKER talk 1 {words[0][2]} {words[-1][3] - words[0][2]} <NA> <NA> X <NA> <NA>" for words in own
    ]
    (tmp_path / "talk.rttm").write_text("\n".join(lines))
    (tmp_path / "sheet.csv").write_text(f"file,turns,text\n{interview.audio},talk.rttm,{interview.text}\n")
    result = interview.analyze(run, tmp_path / "sheet.csv", transcript="human")
    assert interview.errors(result) == 0 and not RECOGNITION & set(result.stages)
    assert result.table("scores").words_per_turn[0] == len(interview.words) / len(own)


def test_europarl_end_to_end(interview, run, tmp_path):
    europarl(tmp_path, {"de/train": ["speech"], "fr/test": ["speech"]})
    signals.write(tmp_path / "v1.1/en/audios/speech.m4a", sources.excerpt("1089a", 10)[0])
    [row] = interview.analyze(run, tmp_path / "v1.1").table("recordings").itertuples()
    assert (row.id, row.speaker, row.chosen) == ("en/audios/speech", "of speech", True)
    assert row.clean_text.startswith("He hoped there would be stew")


def test_out_and_back(interview, run, tmp_path):
    before = shutil.copytree(speechmarkers.rescore(run, participant=["talk=2"]).path, tmp_path / "before")
    file = run / "export/talk.cha"
    for format in ("chat", "textgrid"):
        speechmarkers.export(run, format)
    words = speechmarkers.rescore(run).table("words")
    spoken = [
        word
        for word in pylangacq.read_chat(str(file), strict=False).words()
        if word.isalpha() and word != "www"
    ]
    assert [word.lower() for word in spoken] == words[words.kind == "word"].text.tolist()
    grid = textgrid.openTextgrid(str(run / "export/talk.TextGrid"), False)
    assert [entry.start for entry in grid.getTier("words").entries] == words.start.tolist()

    text = file.read_text()
    file.write_text(text, newline="\r\n")
    assert not speechmarkers.rescore(run).stages
    # Even as a correction, which a changed question makes it, no score moves.
    file.write_text(text.replace("*INV:\twww", "*INV:\twhat next", 1))
    assert speechmarkers.rescore(run).table("recordings").transcript_source[0] == "corrected"
    assert_same_tables(run, before, but=["transcript_source"])

    file.write_text(text.replace("stew for", "soup [: stew] &-uh for", 1))
    assert speechmarkers.export(run).spared == [str(file)]
    result = speechmarkers.rescore(run)
    assert not RECOGNITION & set(result.stages) and result.redone == {"talk": "its transcript was corrected"}
    after = result.table("words")
    assert after[after.text == "soup"].start.item() == pytest.approx(
        words[words.text == "stew"].start.item(), abs=0.15
    )
    untouched = (table[table.turn > 0].reset_index(drop=True) for table in (after, words))
    pd.testing.assert_frame_equal(*untouched, check_dtype=False, check_exact=True)

    speechmarkers.export(run)
    assert "soup" in interview.analyze(run).table("recordings").clean_text[0]
    (run / "corrections/talk.cha").unlink()
    speechmarkers.rescore(run)
    assert_same_tables(run, before)
