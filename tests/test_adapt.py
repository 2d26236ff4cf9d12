"""Training, evaluating and the experiment's grid, on the real classes with small random weights."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import speechmarkers
from benchmarks import signals
from benchmarks.signals import RATE
from speechmarkers import UsageError, storage
from speechmarkers.adapt import training
from speechmarkers.adapt.plan import read_plan
from speechmarkers.adapt.tuned import Settings
from speechmarkers.jobs.demo import SAMPLE
from tests.random_models import save_mms, save_small_whisper

TEXTS = ["The cat sat.", "A dog ran off.", "We all went home to bed."]
PLAN = """
clips = "clips.csv"
language = "nl"
test_prompts = [3]
[training]
steps = 2
batch = 2
[models.MMS]
model = "mms"
[models."MMS + n-gram"]
model = "mms"
ngram = "texts.txt"
[sets.none]
[sets.slowed]
groups = ["patients"]
augment = [{ method = "speed", of = ["controls"] }, { method = "vtlp" }]
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, speech = tmp_path_factory.mktemp("clips"), signals.read(SAMPLE)
    rows = ["id,file,speaker,group,prompt,split,text"]
    for at, (speaker, prompt) in enumerate(
        (name, prompt) for name in ("P1", "P2", "C1") for prompt in (1, 2, 3)
    ):
        name = f"{speaker}-{prompt}"
        signals.write(folder / f"{name}.wav", speech[at * RATE :][: 2 * RATE])
        group, split = "control" if speaker == "C1" else "patient", "test" if prompt == 3 else "train"
        rows.append(f"{name},{name}.wav,{speaker},{group},{prompt},{split},{TEXTS[prompt - 1]}")
    (folder / "clips.csv").write_text("\n".join(rows) + "\n")
    (folder / "texts.txt").write_text("Een kat zat.\n")
    (folder / "plan.toml").write_text(PLAN)
    (folder / "exact.toml").write_text('precision = "float32"')
    save_mms(folder / "mms"), save_small_whisper(folder / "whisper")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPEECHMARKERS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture
def study(made, tmp_path):
    return shutil.copytree(made, tmp_path / "study")


def finetune(study, model, out, **options):
    options = {"steps": 4, "batch": 3, "learning_rate": 1e-2, "progress": False} | options
    options["config"] = study / "exact.toml"
    return speechmarkers.finetune(study / "clips.csv", study / out, model=study / model, **options)


def changed(one, other):
    one, other = (load_file(folder / "model.safetensors") for folder in (one, other))
    return {
        name
        for name in other
        if one[name].shape != other[name].shape or not torch.equal(one[name], other[name])
    }


def append(file, text):
    file.write_text(file.read_text() + text + "\n")


@given(st.integers(1, 20), st.integers(1, 40))
def test_every_clip_comes_once_before_any_comes_again(count, batch):
    order = [at for step in range(count) for at in training.batch_of(step, count, Settings(batch=batch))]
    assert all(sorted(order[at : at + count]) == list(range(count)) for at in range(0, len(order), count))


def test_the_papers_plan_has_the_papers_settings():
    plan = read_plan(str(Path(__file__).parents[1] / "plans/paper.toml"))
    assert len(plan.sets) == 8 and plan.models["MMS"].settings == plan.models["MMS + n-gram"].settings
    lora = plan.models["Whisper LoRA"].settings
    assert lora == Settings("lora", warmup=100, learning_rate=1e-5)
    assert [training.rate_at(step, lora) / 1e-5 for step in (0, 100, 425)] == pytest.approx([1 / 101, 1, 0.5])


def test_only_the_languages_adapter_learns_and_the_model_remembers_its_language(study):
    tuned = finetune(study, "mms", "tuned", language="nl", steps=12)
    assert (tuned.clips, tuned.note.settings.method) == (6, "adapter")
    assert tuned.note.losses[-1] < 0.8 * tuned.note.losses[0]
    learnt = changed(study / "mms", study / "tuned")
    assert learnt and all("adapter_layer" in name or "lm_head" in name for name in learnt)
    found = speechmarkers.evaluate(study / "clips.csv", study / "errors", model=tuned.path, progress=False)
    assert [errors.words for errors in found.speakers.values()] == [6] * 3
    assert "trained on the speech of C1, P1, P2" in found.warnings[0]
    assert json.loads((study / "errors/run/run.json").read_text())["settings"]["language"] == "nl"
    erasure = speechmarkers.erase(study / "errors/run", "p-01", dry_run=True)
    assert erasure.spellings == ["P1"] and "fine-tuned on them" in erasure.left[tuned.path]
    assert len(pd.read_csv(study / "errors/errors.csv")) == sum(
        one.word_errors for one in found.speakers.values()
    )


@pytest.mark.parametrize("method", ["lora", "full"])
def test_a_training_that_was_cut_off_resumes_to_the_same_whisper(study, monkeypatch, method):
    whole = finetune(study, "whisper", "whole", method=method, pack=True)
    assert whole.note.losses[-1] < whole.note.losses[0]
    assert any("embed_tokens" in name for name in changed(study / "whisper", study / "whole")) == (
        method == "full"
    )
    step, steps = training._Loop._step, []

    def cut_off(loop, number):
        steps.append(number)
        return 1 / 0 if len(steps) == 3 else step(loop, number)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "_SPARE", 0)
    monkeypatch.setattr(training._Loop, "_step", cut_off)
    with pytest.raises(ZeroDivisionError):
        finetune(study, "whisper", "resumed", method=method, pack=True)
    for _ in range(2):
        finetune(study, "whisper", "resumed", method=method, pack=True)
    assert steps == [0, 1, 2, 2, 3] and not changed(study / "whole", study / "resumed")
    with pytest.raises(UsageError, match="other clips or settings"):
        finetune(study, "whisper", "resumed", method=method, steps=5)


def test_two_ray_workers_learn_what_one_process_does(study, no_network):
    alone = finetune(study, "whisper", "alone")
    assert finetune(study, "whisper", "shared", workers=2).note.losses == pytest.approx(
        alone.note.losses, abs=0.01
    )
    assert {file.name for file in (study / "shared").iterdir()} == {
        file.name for file in (study / "alone").iterdir()
    }


def test_clips_and_models_on_s3(study, s3):
    for file in [*study.glob("*.wav"), study / "clips.csv"]:
        storage.write(f"s3://study/clips/{file.name}", file.read_bytes())
    sheet, options = "s3://study/clips/clips.csv", {"progress": False}
    more = speechmarkers.augment(sheet, "speed", "s3://study/more", **options)
    tuned = speechmarkers.finetune(
        [sheet, more.sheet], "s3://study/mms", model=study / "mms", steps=1, batch=2, **options
    )
    found = speechmarkers.evaluate(sheet, "s3://study/errors", model=tuned.path, **options)
    assert (tuned.clips, len(found.speakers), found.failed) == (12, 3, {})
    assert json.loads(storage.read("s3://study/errors/metrics.json"))["models"]["acoustic"]["source"] == "s3"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,gone.wav,P1,,9,train,Words.", r"gone\.wav: No such file"),
        ("x,P1-1.wav,P1,,9,train,", "has no `text`"),
        ("x,P1-1.wav,P1,,9,maybe,Words.", "not train, dev or test"),
        ("x,P1-1.wav,P1,,9,train,WE ALL WENT HOME TO BED", "leak"),
    ],
)
def test_a_bad_clip_is_refused_before_training(study, row, message):
    append(study / "clips.csv", row)
    with pytest.raises(UsageError, match=message):
        finetune(study, "mms", "tuned")
    assert not (study / "tuned").exists()


def test_the_grid_runs_on_ray_to_its_table_and_is_not_run_twice(study, no_network):
    found = speechmarkers.experiment(study / "plan.toml", study / "out", runner="ray", progress=False)
    assert (found.trainings, len(found.results)) == (2, 2 * 2 * 2)
    table = pd.read_csv(study / "out/table.csv").set_index(["training_set", "model"]).wer
    results = pd.read_csv(study / "out/results.csv").groupby(["training_set", "model"]).wer.mean()
    assert table.to_dict() == pytest.approx(results.to_dict(), abs=0.01)
    assert (study / "out/plot.png").read_bytes().startswith(b"\x89PNG") and "| slowed |" in str(found)
    trained = [pd.read_csv(file) for file in (study / "out/cells").glob("*/training.csv")]
    assert sorted(sorted(set(one.speaker)) for one in trained) == [["C1", "P1"], ["C1", "P2"]]
    assert all(set(one.prompt) == {1, 2} and len(one) == 8 for one in trained)
    assert not list((study / "out").rglob("*.safetensors"))
    again = speechmarkers.experiment(study / "plan.toml", study / "out", progress=False)
    assert (again.trainings, again.results) == (0, found.results)


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("clips.csv", "x,P2-1.wav,C1,control,9,train,Other words.", "has the audio of P2's"),
        (
            "clips.csv",
            "x,C1-1.wav,C1,control,9,train,So we all went home to bed again.",
            "has the test prompt '3'",
        ),
        ("texts.txt", "We all went home to bed!", r"texts\.txt: leak"),
        ("more.csv", "x,C1-1.wav,V,9,Other words.,C1-3,,", "made from 'C1-3'"),
        ("more.csv", 'x,C1-1.wav,V,9,Other words.,,,"[""P1-3""]"', "made from 'P1-3'"),
        ("more.csv", "x,C1-1.wav,V,3,Other words.,,,", "has the test prompt '3'"),
    ],
)
def test_a_leak_is_refused(study, file, line, message):
    (study / "more.csv").write_text(
        "id,file,speaker,prompt,text,source,voice,voice_clips\ny,C1-2.wav,V,8,Hello.,,,\n"
    )
    append(study / "plan.toml", 'sheets = ["more.csv"]')
    assert speechmarkers.experiment(study / "plan.toml", study / "out", dry_run=True).trainings == 2
    append(study / file, line)
    with pytest.raises(UsageError, match=message):
        speechmarkers.experiment(study / "plan.toml", study / "out")
    assert not (study / "out").exists()


def test_a_voice_or_a_source_keeps_a_clip_out_of_its_speakers_fold(study):
    rows = ["id,file,speaker,text,source,voice", "x,C1-1.wav,V,Hello.,P1-1,", "y,C1-2.wav,V,Hello.,,p1"]
    (study / "more.csv").write_text("\n".join(rows))
    (study / "plan.toml").write_text(f'held_out = ["P1"]\n{PLAN}[sets.only]\nsheets = ["more.csv"]')
    with pytest.raises(UsageError, match="without P1, the set 'only' has no clip"):
        speechmarkers.experiment(study / "plan.toml", study / "out")


def test_a_model_that_has_heard_the_speaker_is_a_leak(study):
    finetune(study, "mms", "tuned", language="nl", steps=1)
    (study / "plan.toml").write_text(PLAN.replace('"mms"', '"tuned"'))
    with pytest.raises(UsageError, match="was trained on the speech of P1, P2"):
        speechmarkers.experiment(study / "plan.toml", study / "out")
