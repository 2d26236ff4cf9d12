"""The command that writes the report."""

import speechmarkers
from speechmarkers.cli.app import app


@app.command
def report(
    run: str,
    /,
    *,
    norms: str | None = None,
    model: str | None = None,
    no_norms: bool = False,
    no_model: bool = False,
    embed_audio: bool = False,
    embed_others: bool = False,
) -> int:
    """Write a run's report: a page for each recording, and one for the study.

    Parameters
    ----------
    run
        The run's folder. The report goes in its folder `report`.
    norms
        A file from `norms`, to show each score against. It is remembered.
    model
        A folder from `train`, to show its predictions and its evaluation. It is remembered.
    no_norms
        Stop showing the run's norms.
    no_model
        Stop showing the run's model.
    embed_audio
        Put a small copy of the participant's speech in each page, in place of a link.
    embed_others
        The same, with the interviewer's speech and everyone else's too.
    """
    written = speechmarkers.report(
        run,
        norms=norms or (False if no_norms else None),
        model=model or (False if no_model else None),
        embed_audio=embed_audio,
        embed_others=embed_others,
    )
    print(written)
    return int(bool(written.not_embedded))
