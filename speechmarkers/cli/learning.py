"""The commands that go from scores to answers."""

from typing import Literal

import speechmarkers
from speechmarkers.cli.app import app


@app.command
def norms(
    run: str,
    /,
    *,
    out: str,
    where: list[str] | None = None,
    adjust: str | None = None,
    labels: str | None = None,
) -> None:
    """Estimate healthy norms from a run of 20 people or more.

    Parameters
    ----------
    run
        The run's folder.
    out
        The file to write, such as norms.json.
    where
        COLUMN=VALUE picks the healthy recordings, as in group=control. It can be given several times.
    adjust
        age, sex or age,sex.
    labels
        A sheet of further labels, with a column `id` or `speaker`.
    """
    print(speechmarkers.norms(run, out, where=where, adjust=adjust, labels=labels))


@app.command
def train(
    run: str,
    /,
    *,
    target: str,
    out: str,
    labels: str | None = None,
    norms: str | None = None,
    classes: str | None = None,
    features: Literal["signed", "paper"] = "signed",
    scores: Literal["all", "paper"] = "all",
    folds: int | None = None,
    where: list[str] | None = None,
    controls: list[str] | None = None,
    adjust: str | None = None,
) -> None:
    """Train a classifier or a regression, and test it on people whom it has not heard.

    Parameters
    ----------
    run
        The run's folder.
    target
        The label column to learn, such as group, subtype or aq.
    out
        The model's folder. It also gets metrics.json and predictions.csv.
    labels
        A sheet of further labels, with a column `id` or `speaker`.
    norms
        A norms file. Without one, norms come from the study's controls, inside each fold.
    classes
        A,B,... keeps only these classes. It also makes classes of a column of numbers.
    features
        signed deviations from the norms, or the paper's unsigned similarity.
    scores
        all, or the paper's 34.
    folds
        So many folds of people. By default one person is held out at a time.
    where
        COLUMN=VALUE keeps only these recordings. It can be given several times.
    controls
        COLUMN=VALUE says who the controls are, if no label calls them control or healthy.
    adjust
        age, sex or age,sex, for norms from the study's controls.
    """
    trained = speechmarkers.train(
        run,
        target,
        out,
        labels=labels,
        norms=norms,
        classes=classes,
        features=features,
        scores=scores,
        folds=folds,
        where=where,
        controls=controls,
        adjust=adjust,
    )
    print(trained)


@app.command
def replicate(run: str, /, *, norms: str, out: str, labels: str | None = None) -> None:
    """Write the paper's four result tables, with the published figures beside them.

    Parameters
    ----------
    run
        A run of AphasiaBank, analysed with --method paper.
    norms
        Norms from a run of Europarl, analysed the same way.
    out
        The folder for the tables.
    labels
        A sheet of further labels, with a column `id` or `speaker`.
    """
    print(speechmarkers.replicate(run, norms, out, labels=labels))


@app.command
def predict(run: str, /, *, model: str) -> None:
    """Give a model's answer for each recording, and the scores that drove it.

    Parameters
    ----------
    run
        The run's folder. It gets predictions.csv and predictions.parquet.
    model
        A folder that `train` wrote.
    """
    print(speechmarkers.predict(run, model))
