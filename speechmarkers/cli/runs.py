"""The commands that make and change a run."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import speechmarkers
from speechmarkers.cli.adapting import Correct, Mode, Terms
from speechmarkers.cli.app import app
from speechmarkers.config import Device, ExportFormat, LanguageCode, Method, Preset, Runner, TranscriptSource


@app.command
def analyze(
    *inputs: Annotated[str, Parameter(required=True)],
    out: str | None = None,
    preset: Preset | None = None,
    method: Method | None = None,
    language: LanguageCode | None = None,
    config: str | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    channel: int | None = None,
    turns: str | None = None,
    participant_at: float | None = None,
    participant: str | None = None,
    transcript: TranscriptSource | None = None,
    model: str | None = None,
    correct: Correct = False,
    corrector: Mode = None,
    terms: Terms = None,
    prune: bool = False,
    dry_run: bool = False,
    no_report: bool = False,
    quiet: bool = False,
) -> int:
    """Transcribe and score recordings.

    Parameters
    ----------
    inputs
        Audio, video or CHAT files, folders, corpus roots, or sheets with a column `file`; local or s3://.
    out
        The run's folder. Finished work is not done again, and its settings stay unless others are given.
    preset
        The models: small (the default) for a laptop, paper for a GPU.
    method
        paper measures as the published method does, for replication.
    language
        The recordings' language; en by default.
    config
        A TOML file of settings and models.
    runner
        local (the default) works in this process; ray on your cluster, or on an embedded Ray.
    device
        auto (the default) takes CUDA when there is one.
    channel
        The participant's channel, counted from 1 (left). The others are the interviewer's.
    turns
        An RTTM, TextGrid, VTT, SRT or CHAT file that says who speaks when, or a folder of them.
    participant_at
        A moment, in seconds, at which the participant is speaking.
    participant
        The participant's voice: its number, or its name in the turns file. `all` scores everyone as one.
    transcript
        human takes the words from the CHAT file or the sheet's `text`; automatic is the default.
    model
        A Whisper or a CTC model, such as one that `finetune` made, in the place of the preset's.
    dry_run
        List what was found, what is skipped, what would fail or be redone, and the hours to do.
        Nothing is written.
    no_report
        Don't write the HTML report.
    prune
        Leave out of the tables the run's earlier recordings that this call doesn't name.
    quiet
        Show no progress bar.
    """
    run = speechmarkers.analyze(
        inputs,
        out,
        preset=preset,
        method=method,
        language=language,
        config=config,
        runner=runner,
        device=device,
        channel=channel,
        turns=turns,
        participant_at=participant_at,
        participant=participant,
        transcript=transcript,
        model=model,
        correct=corrector or correct,
        terms=terms,
        prune=prune,
        dry_run=dry_run,
        report=not no_report,
        progress=not quiet,
    )
    print(run)
    return int(bool(run.failed or run.outdated))


@app.command
def rescore(
    run: str,
    /,
    *,
    labels: str | None = None,
    corrections: tuple[str, ...] = (),
    use_correction: tuple[str, ...] = (),
    participant: tuple[str, ...] = (),
    norms: str | None = None,
    model: str | None = None,
    config: str | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    prune: bool = False,
    dry_run: bool = False,
    no_report: bool = False,
    quiet: bool = False,
) -> int:
    """Bring a run up to date, doing only what changed.

    Parameters
    ----------
    run
        The run's folder.
    labels
        A sheet of labels, with a column `id` or `speaker`.
    corrections
        A corrected CHAT file, or a folder of them. Files that `export` wrote are found unasked.
    use_correction
        A CHAT file that is to hold although it conflicts with another, or an earlier version to go back to.
    participant
        ID=VOICE: which voice of a recording is the participant's. May be repeated.
    norms
        Norms for the report. They are remembered.
    model
        A trained model to predict with. It is remembered.
    config
        A TOML file of the settings that are to change.
    runner
        local or ray.
    device
        auto, cpu or cuda.
    prune
        Leave out the recordings that the run's inputs no longer hold.
    dry_run
        List what would be redone, and why. Nothing is written.
    no_report
        Don't write the HTML report.
    quiet
        Show no progress bar.
    """
    result = speechmarkers.rescore(
        run,
        labels=labels,
        corrections=corrections,
        use_correction=use_correction,
        participant=participant,
        norms=norms,
        model=model,
        config=config,
        runner=runner,
        device=device,
        prune=prune,
        dry_run=dry_run,
        report=not no_report,
        progress=not quiet,
    )
    print(result)
    return int(bool(result.failed or result.outdated))


@app.command
def export(run: str, /, *, format: ExportFormat = "chat", out: str | None = None) -> int:
    """Write a run for CLAN, Praat, a video player or a spreadsheet.

    Parameters
    ----------
    run
        The run's folder.
    format
        A CHAT file can be corrected by hand, and `rescore` takes that up.
    out
        The folder to write to; the run's export/ by default.
    """
    print(speechmarkers.export(run, format, out))
    return 0


@app.command
def erase(
    run: str, /, *, speaker: str, dry_run: bool = False, confirm: bool = False, runner: Runner | None = None
) -> int:
    """Take one participant out of a run and its store, and keep them out.

    The exit status is 1 if anything of theirs is left, and the summary says what.

    Parameters
    ----------
    run
        The run's folder.
    speaker
        As in the `speaker` column, in any spelling, or the id of a recording that has none.
    dry_run
        List the spellings, recordings and files that it would erase. Nothing is changed.
    confirm
        Say that you have dealt with what it can't check, such as a model or an export that is gone.
    runner
        local or ray.
    """
    erasure = speechmarkers.erase(run, speaker, dry_run=dry_run, confirm=confirm, runner=runner)
    print(erasure)
    return int(bool(erasure.left))


@app.command
def demo(*, out: Path = Path("demo-run"), runner: Runner | None = None) -> int:
    """Analyse the bundled sample, which is synthetic speech.

    Parameters
    ----------
    out
        The run's folder.
    runner
        local (the default) or ray.
    """
    run = speechmarkers.demo(out, runner=runner)
    for text in run.table("recordings")["clean_text"].dropna():
        print(f"The sample is synthetic speech. It says: {text}\n")
    print(run)
    return int(bool(run.failed))


@app.command
def download(
    *,
    preset: Preset | None = None,
    language: LanguageCode | None = None,
    config: Path | None = None,
    correct: bool = False,
) -> int:
    """Fetch a preset's models for offline use.

    Parameters
    ----------
    preset
        small (the default) or paper.
    language
        en (the default) or nl.
    config
        A TOML file that names other models.
    correct
        Also the corrector's LLM.
    """
    for job, model in speechmarkers.download(
        preset=preset, language=language, config=config, correct=correct
    ).items():
        print(f"{job}: {model.name} at {model.revision}")
    return 0
