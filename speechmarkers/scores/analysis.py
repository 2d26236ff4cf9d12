"""Scores a recording: whole, by task and by chunk."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from speechmarkers.config import Config
from speechmarkers.records import (
    Analysis,
    Annotation,
    Kind,
    Reading,
    Scores,
    Sentence,
    Survey,
    Timing,
    Transcript,
)
from speechmarkers.scores import SCORES
from speechmarkers.scores.quality import NO_SPEECH, assess
from speechmarkers.scores.registry import LEAST_TIMED, Category, Missing, Score
from speechmarkers.scores.sample import Line, Sample

ONLY_NAMING = "all the speech is in naming tests, which are scored only as tasks"
_NAMING_TEST = re.compile(r"(bnt|vnt|repetition)([ _-]?intro)?", re.IGNORECASE)
_LACKS = {
    Timing.UTTERANCES: "needs the audio, or a time bullet on the utterances",
    Timing.WORDS: "needs the audio, or a time bullet on each word",
    Timing.AUDIO: "needs the audio",
}


def in_whole(task: str | None, method: str) -> bool:
    """Naming tests are no discourse. The paper left nothing out."""
    return method == "paper" or not _NAMING_TEST.fullmatch(task or "")


def analyse(
    config: Config,
    survey: Survey | None,
    annotations: list[Annotation],
    transcript: Transcript,
    *readings: list[Reading],
) -> Analysis:
    def sample(of_lines: list[Line]) -> Sample:
        counts_waits = config.method != "paper"
        return Sample(of_lines, config.pause_seconds, bool(transcript.others), counts_waits=counts_waits)

    lines = to_lines(transcript, readings)
    whole = sample([line for line in lines if in_whole(line.sentence.task, config.method)])
    only_naming = bool(lines) and not whole.lines
    quality = assess(
        survey, annotations, sample(lines) if only_naming else whole, transcript.unusable, config
    )
    barred = f"the speech is not {config.spoken.name}" if quality.other_language else None
    chunks = [
        replace(
            measure(sample(chunk), config, barred),
            start=chunk[0].sentence.tokens[0].start if chunk[0].sentence.timing else None,
            end=chunk[-1].until if chunk[-1].sentence.timing else None,
            task=chunk[0].sentence.task,
        )
        for chunk in (list(group) for _, group in groupby(lines, key=lambda line: line.chunk))
    ]

    def pooled(part: Sample, its_chunks: list[Scores]) -> Scores:
        scores = measure(part, config, barred)
        return _mean_of_chunks(scores, its_chunks) if config.method == "paper" and its_chunks else scores

    by_task = [
        replace(
            pooled(
                sample([line for line in lines if line.sentence.task == name]),
                [chunk for chunk in chunks if chunk.task == name],
            ),
            task=name,
        )
        for name in transcript.tasks
    ]
    overall = pooled(whole, [chunk for chunk in chunks if in_whole(chunk.task, config.method)])
    if only_naming and not barred:
        overall = replace(overall, values={}, missing=dict.fromkeys(SCORES, ONLY_NAMING))
        warning = f"{ONLY_NAMING.capitalize()}. {quality.warning or ''}".strip()
        quality = replace(quality, warning=warning)
    return Analysis(
        duration=survey.seconds if survey else None,
        sentences=[line.sentence for line in lines],
        others=transcript.others,
        pauses=sample(lines).timed(Timing.WORDS).pauses,
        quality=quality,
        whole=overall,
        tasks=by_task,
        chunks=chunks,
    )


def unscored(
    config: Config, survey: Survey | None, annotations: list[Annotation], transcript: Transcript
) -> Analysis:
    whole = Sample(to_lines(transcript, []), config.pause_seconds, bool(transcript.others))
    quality = assess(survey, annotations, whole, transcript.unusable, config)
    foreign = quality.other_language and f"Much of the speech is not {config.spoken.name}."
    return Analysis(
        duration=survey.seconds if survey else None,
        sentences=transcript.sentences,
        others=transcript.others,
        pauses=whole.timed(Timing.WORDS).pauses,
        quality=replace(quality, warning=foreign if quality.speech_found else f"{NO_SPEECH.capitalize()}."),
        whole=Scores({}, {}),
        tasks=[],
        chunks=[],
    )


def measure(sample: Sample, config: Config, barred: str | None = None) -> Scores:
    values, missing = {}, {}
    timed = {timing: sample.timed(timing) for timing in Timing}
    for name, score in SCORES.items():
        try:
            _check_timed(sample, timed[score.timing], score.timing)
            values[name] = _value(score, timed[score.timing], config, barred)
        except Missing as reason:
            missing[name] = str(reason)
    return Scores(values, missing, short=len(sample.words) < config.chunk_words)


def _check_timed(sample: Sample, timed: Sample, timing: Timing) -> None:
    if sample.lines and not timed.lines:
        raise Missing(_LACKS[timing])
    if len(timed.words) < LEAST_TIMED * len(sample.words):
        raise Missing(f"{_LACKS[timing]}: only {len(timed.words)} of {len(sample.words)} words can be used")


def to_lines(transcript: Transcript, readings: Sequence[list[Reading]]) -> list[Line]:
    """Joins each sentence with what all the text models made of it."""
    merged = (
        Reading(**{name: value for part in parts for name, value in vars(part).items() if value is not None})
        for parts in zip(*readings, strict=True)
    )
    placed = [(number, sentence) for number, chunk in enumerate(transcript.chunks) for sentence in chunk]
    lines = []
    for at, (number, sentence) in enumerate(placed):
        reading = next(merged, Reading()) if sentence.words else Reading()
        goes_on = at + 1 < len(placed) and placed[at + 1][1].turn == sentence.turn
        until = placed[at + 1][1].tokens[0].start if goes_on else sentence.tokens[-1].end
        lines.append(Line(_tagged(sentence, reading), reading, number, until))
    return lines


def _tagged(sentence: Sentence, reading: Reading) -> Sentence:
    if reading.tags is None:
        return sentence
    tags = iter(reading.tags)
    tokens = [
        replace(token, pos=next(tags)) if token.kind is Kind.WORD else token for token in sentence.tokens
    ]
    return replace(sentence, tokens=tokens)


def _value(score: Score, sample: Sample, config: Config, barred: str | None) -> float:
    if barred:
        raise Missing(barred)
    if not sample.tokens and score.category is not Category.TOTAL:
        raise Missing(NO_SPEECH)
    if score.needs and not config.has_model(score.needs):
        raise Missing(f"no {score.needs} model is configured for {config.spoken.name}")
    if not math.isfinite(value := float(score.formula(sample))):
        raise Missing("its model gave no finite value")
    return value


def _mean_of_chunks(pooled: Scores, chunks: list[Scores]) -> Scores:
    """The paper's way. Totals stay totals."""
    values, missing = {}, {}
    for name, score in SCORES.items():
        if not (found := [chunk.values[name] for chunk in chunks if name in chunk.values]):
            missing[name] = chunks[0].missing[name]
        else:
            values[name] = pooled.values[name] if score.category is Category.TOTAL else fmean(found)
    return replace(pooled, values=values, missing=missing)
