"""The commands that transcribe, and that make a recogniser better."""

from typing import Annotated

from cyclopts import Parameter

import speechmarkers
from speechmarkers.cli.app import app
from speechmarkers.config import CorrectorMode, Device, LanguageCode, Preset, Runner, Tuning

_Sheets = Annotated[
    str, Parameter(required=True, help="Sheets of clips, with the columns `file`, `speaker` and `text`.")
]
_Where = Annotated[tuple[str, ...], Parameter(help="COLUMN=VALUE: only these rows. May be repeated.")]
_Preset = Annotated[
    Preset | None, Parameter(help="The models: small (the default) for a laptop, paper for a GPU.")
]
_Language = Annotated[LanguageCode | None, Parameter(help="en by default, or a fine-tuned model's own.")]
_Config = Annotated[str | None, Parameter(help="A TOML file of settings and models.")]
_Runner = Annotated[Runner | None, Parameter(help="local (the default) or ray.")]
_Device = Annotated[Device | None, Parameter(help="auto (the default) takes CUDA when there is one.")]
_Quiet = Annotated[bool, Parameter(help="Show no progress bar.")]
_Ngram = Annotated[str | None, Parameter(help="For a CTC model: an .arpa file, or a text file of sentences.")]
_Texts = Annotated[str | None, Parameter(help="For TTS: a text file with a sentence on each line.")]
Correct = Annotated[
    bool, Parameter(help="Add `corrected_text`, by a local LLM whose edits the audio must support.")
]
Mode = Annotated[
    CorrectorMode | None, Parameter(help="The same, by name: checked, or paper for the paper's free rewrite.")
]
Terms = Annotated[
    str | None, Parameter(help="For the corrector: a text file with a name or term on each line.")
]


@app.command
def transcribe(
    *inputs: Annotated[str, Parameter(required=True)],
    out: str,
    model: str | None = None,
    ngram: _Ngram = None,
    correct: Correct = False,
    corrector: Mode = None,
    terms: Terms = None,
    preset: _Preset = None,
    language: _Language = None,
    config: _Config = None,
    runner: _Runner = None,
    device: _Device = None,
    channel: int | None = None,
    prune: bool = False,
    quiet: _Quiet = False,
) -> int:
    """Write down recordings, with word times and no scores.

    Parameters
    ----------
    inputs
        Audio or video files, folders, or sheets with a column `file`; local or s3://.
    out
        The run's folder.
    model
        A Whisper or a CTC model, by its hub name or folder, to transcribe alone.
    channel
        Only this channel, counted from 1 (left).
    prune
        Leave out of the tables the run's earlier recordings that this call doesn't name.
    """
    run = speechmarkers.transcribe(
        inputs,
        out,
        model=model,
        ngram=ngram,
        correct=corrector or correct,
        terms=terms,
        preset=preset,
        language=language,
        config=config,
        runner=runner,
        device=device,
        channel=channel,
        prune=prune,
        progress=not quiet,
    )
    print(run)
    return int(bool(run.failed))


@app.command
def evaluate(
    *sheets: _Sheets,
    out: str,
    model: str | None = None,
    ngram: _Ngram = None,
    correct: Correct = False,
    corrector: Mode = None,
    terms: Terms = None,
    where: _Where = (),
    preset: _Preset = None,
    language: _Language = None,
    config: _Config = None,
    runner: _Runner = None,
    device: _Device = None,
    quiet: _Quiet = False,
) -> int:
    """Measure a recogniser's WER and CER for each speaker.

    Parameters
    ----------
    out
        The folder for the tables.
    model
        A Whisper or a CTC model, by its hub name or folder; the preset's Whisper by default.
    """
    result = speechmarkers.evaluate(
        sheets,
        out,
        model=model,
        ngram=ngram,
        correct=corrector or correct,
        terms=terms,
        where=where,
        preset=preset,
        language=language,
        config=config,
        runner=runner,
        device=device,
        progress=not quiet,
    )
    print(result)
    return int(bool(result.failed))


@app.command
def augment(
    *sheets: _Sheets,
    methods: Annotated[tuple[str, ...], Parameter(name="--with")],
    out: str,
    texts: _Texts = None,
    voice: str | None = None,
    where: _Where = (),
    seed: int = 0,
    language: _Language = None,
    config: _Config = None,
    runner: _Runner = None,
    device: _Device = None,
    quiet: _Quiet = False,
) -> int:
    """Make new training clips.

    Parameters
    ----------
    methods
        stretch, speed, vtlp, knn-vc, xtts or piper, or a chain such as speed+vtlp. May be repeated.
    out
        The folder for the new clips and their sheet.
    voice
        Piper's voice, by its name or its .onnx file.
    seed
        The same seed gives the same clips.
    """
    result = speechmarkers.augment(
        sheets,
        methods,
        out,
        texts=texts,
        voice=voice,
        where=where,
        seed=seed,
        language=language,
        config=config,
        runner=runner,
        device=device,
        progress=not quiet,
    )
    print(result)
    return int(bool(result.failed))


@app.command
def finetune(
    *sheets: _Sheets,
    out: str,
    model: str | None = None,
    method: Tuning | None = None,
    steps: int | None = None,
    batch: int | None = None,
    warmup: int | None = None,
    learning_rate: float | None = None,
    rank: int | None = None,
    alpha: int | None = None,
    pack: bool = False,
    seed: int = 0,
    where: _Where = (),
    workers: int | None = None,
    preset: _Preset = None,
    language: _Language = None,
    config: _Config = None,
    runner: _Runner = None,
    device: _Device = None,
    quiet: _Quiet = False,
) -> int:
    """Train a recogniser further. The same call again resumes.

    Parameters
    ----------
    out
        The new model's folder.
    model
        A Whisper or a CTC model, by its hub name or folder; the preset's Whisper by default.
    method
        By default lora for Whisper, adapter for MMS, and full for other CTC models.
    steps
        750 by default.
    batch
        Clips in a step; 32 by default.
    warmup
        Steps; by default 100 of every 750.
    learning_rate
        By default 1e-5 for Whisper, 1e-3 for an adapter, and 5e-5 for a whole CTC model.
    rank
        LoRA's; 32 by default.
    alpha
        LoRA's; 64 by default.
    pack
        Let short clips share Whisper's windows, which is several times as fast.
    seed
        For the order of the clips, and LoRA's first weights.
    workers
        On Ray Train; with --runner ray, by default one for each GPU.
    """
    result = speechmarkers.finetune(
        sheets,
        out,
        model=model,
        method=method,
        steps=steps,
        batch=batch,
        warmup=warmup,
        learning_rate=learning_rate,
        rank=rank,
        alpha=alpha,
        pack=pack,
        seed=seed,
        where=where,
        workers=workers,
        preset=preset,
        language=language,
        config=config,
        runner=runner,
        device=device,
        progress=not quiet,
    )
    print(result)
    return 0


@app.command
def experiment(
    plan: str,
    /,
    *,
    out: str,
    clips: str | None = None,
    texts: _Texts = None,
    config: _Config = None,
    runner: _Runner = None,
    device: _Device = None,
    dry_run: bool = False,
    quiet: _Quiet = False,
) -> int:
    """Train and test a grid of speakers, training sets, models and correctors.

    Parameters
    ----------
    plan
        A TOML file.
    out
        The folder for the table and the plot. Work that is finished there is not done again.
    clips
        The sheet, in place of the plan's.
    dry_run
        Check the plan for leaks, and count the trainings.
    """
    result = speechmarkers.experiment(
        plan,
        out,
        clips=clips,
        texts=texts,
        config=config,
        runner=runner,
        device=device,
        dry_run=dry_run,
        progress=not quiet,
    )
    print(result)
    return 0
