"""The command line: arguments in, a job called, nothing else."""

import io
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

import speechmarkers
from speechmarkers.config import Device, LanguageCode, Method, Preset, Runner
from speechmarkers.errors import UsageError

app = App(name="speechmarkers", help=speechmarkers.__doc__, default_parameter=Parameter(negative=()))


@app.command
def analyze(
    *inputs: Annotated[str, Parameter(required=True)],
    out: str,
    preset: Preset | None = None,
    method: Method | None = None,
    language: LanguageCode | None = None,
    config: Path | None = None,
    runner: Runner | None = None,
    device: Device | None = None,
    channel: int | None = None,
    prune: bool = False,
    quiet: bool = False,
) -> int:
    """Transcribe and score recordings.

    Parameters
    ----------
    inputs
        Audio or video files, folders of them, or CSV, TSV and xlsx sheets with a column `file`.
    out
        The run's folder. Work that is finished there is not done again.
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
        prune=prune,
        progress=not quiet,
    )
    print(run)
    return int(bool(run.failed))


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
    *, preset: Preset | None = None, language: LanguageCode | None = None, config: Path | None = None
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
    """
    for job, model in speechmarkers.download(preset=preset, language=language, config=config).items():
        print(f"{job}: {model.name} at {model.revision}")
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal can't show must not cost the summary.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except (UsageError, OSError) as error:
        print(f"speechmarkers: {error}", file=sys.stderr)
        sys.exit(2)
