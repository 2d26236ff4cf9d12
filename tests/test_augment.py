import csv
from pathlib import Path

import numpy as np
import pytest

import speechmarkers
from benchmarks import signals
from benchmarks.augmentations import METHODS, ratios
from benchmarks.signals import RATE
from speechmarkers import UsageError
from speechmarkers.adapt.augmentation import orders
from speechmarkers.adapt.clips import Clip, read_clips
from speechmarkers.adapt.voices import piper_files
from speechmarkers.jobs.demo import SAMPLE


@pytest.fixture(scope="module")
def speech():
    return signals.read(SAMPLE)


@pytest.fixture
def sheet(speech, tmp_path):
    for at, name in enumerate("abc"):
        signals.write(tmp_path / f"{name}.wav", speech[2 * at * RATE :][: 2 * RATE])
    rows = [
        "id;file;Speaker;group;prompt;split;text",
        "=A1;a.wav;007;patient;1;train;- One two.",
        "../b;b.wav;C1;Control;2;train;Three four.",
        "c;c.wav;007;patient;3;test;Five six seven.",
    ]
    (file := tmp_path / "clips.csv").write_text("\n".join(rows), encoding="utf-8-sig")
    return file


def augment(sheet, methods, out, **options):
    return speechmarkers.augment(sheet, methods, sheet.parent / out, progress=False, **options)


@pytest.mark.parametrize(
    ("method", "duration", "pitch", "formants"),
    [
        ("stretch", 1 / 0.9, 1, 1),
        ("speed", 1 / 0.9, 0.9, 0.9),
        ("vtlp, 0.9", 1, 1, 0.9),
        ("vtlp, 1.1", 1, 1, 1.1),
    ],
)
def test_a_signal_augmentation_does_what_it_says(speech, method, duration, pitch, formants):
    found = ratios(speech[: 8 * RATE], METHODS[method](speech[: 8 * RATE]))
    assert found[:2] == pytest.approx([duration, pitch], abs=0.01)
    assert np.mean(found[2:]) == pytest.approx(formants, abs=0.04)


def test_clips_know_their_source_and_are_the_same_for_a_seed(sheet):
    made = augment(sheet, ["speed", "stretch+vtlp"], "one")
    assert read_clips(made.sheet) == [Clip(**vars(clip) | {"split": ""}) for clip in made.clips]
    assert [(clip.source, clip.voice, clip.prompt) for clip in made.clips] == [
        ("=A1", "007", "1"),
        ("../b", "C1", "2"),
    ] * 2
    assert all(Path(clip.path).parent == sheet.parent / "one/audio" for clip in made.clips)
    with Path(made.sheet).open(encoding="utf-8-sig") as file:
        assert not any(cell.startswith(("=", "-")) for row in csv.reader(file) for cell in row)
    same, other = (
        augment(sheet, "stretch+vtlp", f"seed-{seed}", seed=seed, where="group=control") for seed in (0, 1)
    )
    sounds = [Path(result.clips[-1].path).read_bytes() for result in (made, same, other)]
    assert sounds[0] == sounds[1] != sounds[2]


def test_a_bad_clip_fails_alone_and_nothing_of_the_users_is_overwritten(sheet):
    (sheet.parent / "a.wav").write_text("no sound")
    made = augment(sheet, "speed", "out")
    assert len(made.clips) == 1 and "a.wav: not an audio" in made.failed["=A1~speed"]
    with pytest.raises(UsageError, match=r"already holds clips\.csv"):
        augment(sheet, "speed", ".")


def test_voices_are_paired_once_from_the_seed():
    clips = [
        Clip(f"{name}{at}", "/none", name, "text", group)
        for at in (1, 2)
        for name, group in zip("PQCD", ["cancer"] * 2 + ["control"] * 2, strict=True)
    ]
    pairs = {
        (one.clip.speaker, one.clip.voice, one.clip.voice_clips)
        for one in orders("knn-vc", clips, [], "", "/out", 0)
    }
    assert sorted(pair[0] for pair in pairs) == ["P", "Q"]
    assert sorted(pair[1:] for pair in pairs) == [("C", ("C1", "C2")), ("D", ("D1", "D2"))]
    spoken = [(one.clip.voice, one.clip.text) for one in orders("tts", clips, ["a", "b", "c"], "", "/out", 0)]
    assert spoken == [("P", "a"), ("Q", "b"), ("P", "c")]


def test_a_test_prompt_is_not_spoken_and_no_licence_is_accepted(sheet, monkeypatch):
    (texts := sheet.parent / "texts.txt").write_text("Something new.\nFIVE, six: 7\n")
    with pytest.raises(UsageError, match="leak"):
        augment(sheet, "piper", "out", texts=texts)
    texts.write_text("Something new.")
    monkeypatch.delenv("COQUI_TOS_AGREED", raising=False)
    monkeypatch.setattr("speechmarkers.adapt.voices.find_spec", bool)
    with pytest.raises(UsageError, match="if you accept it"):
        augment(sheet, "xtts", "out", texts=texts)


def test_piper_says_the_texts(sheet):
    try:
        piper_files("en_US-ljspeech-medium")
    except UsageError as error:
        pytest.skip(str(error))
    (texts := sheet.parent / "texts.txt").write_text("The boy kicked the ball through the window.\n\n")
    made = augment(sheet, "piper+speed", "out", texts=texts)
    found = speechmarkers.evaluate(
        made.sheet, sheet.parent / "errors", model="facebook/wav2vec2-base-960h", progress=False
    )
    assert found.speakers["en_US-ljspeech-medium"].word_errors <= 2
