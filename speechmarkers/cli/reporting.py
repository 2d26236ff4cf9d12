"""The command that writes the report."""

import speechmarkers
from speechmarkers.cli.app import app


@app.command
def report(
    run: str, /, *, norms: str | None = None, model: str | None = None, embed_audio: bool = False
) -> int:
    """Write a run's report: a page for each recording, and one for the study.

    Parameters
    ----------
    run
        The run's folder. The report goes in its folder `report`.
    norms
        A file from `norms`, to show each score against.
    model
        A folder from `train`, to show its predictions and its evaluation.
    embed_audio
        Put a small copy of each recording's sound in its page, in place of a link.
    """
    written = speechmarkers.report(run, norms=norms, model=model, embed_audio=embed_audio)
    print(written)
    return int(bool(written.not_embedded))
