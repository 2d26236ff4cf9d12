"""The stages that need no model of their own, each from its stored inputs and the settings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from speechmarkers.actors.lexicon import Lexicon
from speechmarkers.annotate.align import align
from speechmarkers.annotate.anchors import on_the_clock
from speechmarkers.annotate.floor import joined, restrict
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.questions import questions
from speechmarkers.annotate.scripted import as_one, place_script, place_text
from speechmarkers.annotate.sentences import stop_at_silences
from speechmarkers.annotate.sound import Sound
from speechmarkers.annotate.transcript import build_transcript, follow_script, with_words
from speechmarkers.config import Config
from speechmarkers.corpora.asides import with_spoken_asides
from speechmarkers.corpora.turns import read_turns, typed_script
from speechmarkers.corpora.typed import is_dialogue, speakers_of, spoken_text
from speechmarkers.dialogue import Floor, Script
from speechmarkers.pipeline.checks import is_timed, within_recording
from speechmarkers.records import (
    Activity,
    Analysis,
    Annotation,
    Corrected,
    Emissions,
    Passage,
    Survey,
    Task,
    Transcript,
    Word,
)


def turns(config: Config, file: str, stem: str = "") -> Script:
    return read_turns(file, stem, config.spoken)


def timed_turns(
    config: Config,
    file: str,
    stem: str,
    survey: Survey,
    activities: list[Activity],
    emissions: list[Emissions],
) -> Script:
    script = turns(config, file, stem)
    if not is_timed(script):
        script = _timed_by_the_sound(script, survey, activities, emissions)
    return within_recording(script, file, survey.seconds)


def typed_turns(
    config: Config, text: str, survey: Survey, activities: list[Activity], emissions: list[Emissions]
) -> Script:
    return _timed_by_the_sound(typed_script(text, config.spoken), survey, activities, emissions)


def _timed_by_the_sound(
    script: Script, survey: Survey, activities: list[Activity], emissions: list[Emissions]
) -> Script:
    activity, letters = as_one(activities, emissions)
    return on_the_clock(script, Hearing(Sound(activity), letters).words, survey.seconds)


def aligned(
    config: Config, activity: Activity, emissions: Emissions, passages: list[Passage], floor: Floor | None
) -> Annotation:
    asked = questions(activity, emissions, floor, config.spoken)
    activity, emissions = restrict(replace(activity, questions=asked), emissions, floor)
    found = align(Hearing(Sound(activity), emissions), passages, config.spoken, config.method == "paper")
    return replace(found, words=stop_at_silences(found.words, config.spoken), questions=asked)


def placed(
    config: Config,
    script: Script,
    voice: str,
    keep: bool,
    activities: list[Activity],
    emissions: list[Emissions],
) -> list[Annotation]:
    """Without `keep`, a correction's untouched words are timed anew: they came from another model."""
    activity, letters = as_one(activities, emissions)
    if not keep:
        script = replace(script, utterances=[replace(one, kept=None) for one in script.utterances])
    if script.exact:
        script = on_the_clock(script, [], len(activity.voice) / 100)
    return place_script(script, voice, activity, letters, config.spoken, config.method == "paper")


def placed_text(
    config: Config,
    text: str,
    voice: str | None,
    activities: list[Activity],
    emissions: list[Emissions],
    floor: Floor | None,
) -> list[Annotation]:
    """Where the text's labels name the voice, only its lines are placed, and only on its own sound."""
    activity, letters = as_one(activities, emissions)
    if "(" in text:
        heard = [word.text for word in Hearing(Sound(activity), letters).words]
        text = with_spoken_asides(text, heard, config.spoken)
    labelled = is_dialogue(text) and voice in speakers_of(text)
    if labelled:
        activity, letters = restrict(activity, letters, floor)
    spoken = spoken_text(text, voice if labelled else None)
    asked = [
        question
        for span in zip(activities, emissions, strict=True)
        for question in questions(*span, floor, config.spoken)
    ]
    activity = replace(activity, questions=asked)
    found = place_text(spoken, activity, letters, floor, config.spoken, config.method == "paper")
    return [replace(found, questions=asked)]


def warning_of_gaps(
    analyse: Callable[..., Analysis], config: Config, survey: Survey | None, *evidence: Any
) -> Analysis:
    """The analysis, with a warning where the file lacks some of its sound."""
    analysis = analyse(config, survey, *evidence)
    if not (survey and survey.gaps):
        return analysis
    gaps = joined(survey.gaps)
    where = f"at {gaps[0].start:.1f} s"
    if len(gaps) > 1:
        where = f"in {len(gaps)} gaps, the first {where}"
    warning = (
        f"The file lacks {sum(gap.seconds for gap in gaps):.1f} s of sound {where}. That time counts as "
        "silence, so words may be missing there, and a pause may be false."
    )
    warnings = " ".join(filter(None, [warning, analysis.quality.warning]))
    return replace(analysis, quality=replace(analysis.quality, warning=warnings))


def corrected(analysis: Analysis, spans: list[Corrected]) -> Analysis:
    text = " ".join(span.text for span in spans if span.text)
    return replace(analysis, corrected=Corrected(text, sum(span.unanswered for span in spans)))


class Transcriber:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.lexicon: Callable[[list[Word]], list[Word]] = (
            list if config.transcriber else Lexicon(config.spoken)
        )

    def by_the_clock(
        self, annotations: list[Annotation], tasks: Sequence[Task], floor: Floor | None
    ) -> Transcript:
        words = self.lexicon([word for annotation in annotations for word in annotation.words])
        sounds = [other for annotation in annotations for other in annotation.others]
        asked = [question for annotation in annotations for question in annotation.questions]
        return build_transcript(words, sounds, tasks, self.config.chunk_words, floor, asked)

    def by_the_script(
        self, annotations: list[Annotation], tasks: Sequence[Task], script: Script, voice: str
    ) -> Transcript:
        words = self.lexicon([word for annotation in annotations for word in annotation.words])
        config = self.config
        return follow_script(
            script, voice, with_words(annotations, words), tasks, config.chunk_words, config.spoken
        )
