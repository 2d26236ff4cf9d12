"""The one list of stages, and which of them a recording goes through. The runners know nothing of either."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from speechmarkers import audio
from speechmarkers.actors.acoustic import Acoustic
from speechmarkers.actors.clean import Clean
from speechmarkers.actors.grammar import Grammar
from speechmarkers.actors.hardware import Hardware, set_up
from speechmarkers.actors.hub import Model
from speechmarkers.actors.infilling import Infilling
from speechmarkers.actors.perplexity import Perplexity
from speechmarkers.actors.tagger import Tagger
from speechmarkers.actors.vectors import Vectors
from speechmarkers.actors.voice import Voice
from speechmarkers.actors.voiceprints import Printer
from speechmarkers.actors.whisper import Whisper
from speechmarkers.annotate.unheard import take_as_written
from speechmarkers.annotate.voices import find_voices
from speechmarkers.config import Config
from speechmarkers.dialogue import EVERYONE, Script
from speechmarkers.pipeline import glue
from speechmarkers.records import (
    Activity,
    Analysis,
    Annotation,
    Emissions,
    Passage,
    Reading,
    Recording,
    Survey,
    Transcript,
    Voiceprints,
)
from speechmarkers.scores import SCORES
from speechmarkers.scores.analysis import analyse

AUDIO = "audio"
"""As an input: the span's samples."""
SCRIPT, FLOOR = "script", "floor"
"""As inputs: the turns or their correction, and the same as the row's speaker has them."""


@dataclass(frozen=True)
class Context:
    """All that a worker needs, on any machine."""

    config: Config
    models: dict[str, Model]
    store: str
    threads: int | None = None

    @property
    def hardware(self) -> Hardware:
        return set_up(self.config, self.threads)


@dataclass(frozen=True)
class Stage:
    name: str
    version: str
    """Change it when the stage would give another result, so that stored ones are made again."""
    inputs: tuple[str, ...]
    """Earlier stages' roles, or what the job was given."""
    output: Any
    load: Callable[[Context], Callable[..., Any]]
    """Loads what the stage needs, and returns the function from its inputs to its output."""
    cost: float
    """Its share of the time on a CPU, for the progress bar."""
    per_span: bool = False
    settings: tuple[str, ...] = ()
    has_model: bool = False
    """The model is that of the job with the stage's name."""
    batched: bool = False
    """Its function takes a list of inputs, of any recordings, and gives a list of outputs."""
    stands_for: str = ""

    @property
    def role(self) -> str:
        return self.stands_for or self.name


def phases(config: Config) -> list[list[Stage]]:
    """All the stages. Every recording is through one phase before any starts the next."""
    text = [*_PLACERS, _TRANSCRIPT, _SCRIPTED_TRANSCRIPT, *_readers(config), _scores(config)]
    return [
        [SURVEY],
        [_ACTIVITY, _VOICEPRINTS, _ACOUSTIC],
        [_VOICES, _TURNS, _SCRIPT],
        [_CLEAN, _ALIGN],
        text,
    ]


def stages(config: Config) -> dict[str, Stage]:
    return {stage.name: stage for phase in phases(config) for stage in phase}


def hearing_route(recording: Recording) -> list[Stage]:
    """Up to who speaks when. It is the same for all of a recording's rows."""
    if not recording.path:
        return [_SCRIPT]
    if recording.turns:
        return [SURVEY, _ACTIVITY, _ACOUSTIC, _TURNS]
    if recording.channel or recording.participant == EVERYONE:
        return [SURVEY, _ACTIVITY, _ACOUSTIC]
    return [SURVEY, _ACTIVITY, _VOICEPRINTS, _ACOUSTIC, _VOICES]


def speaker_route(recording: Recording, corrected: bool, config: Config) -> list[Stage]:
    """From there to one speaker's scores."""
    placed, placed_text, written = _PLACERS
    if not recording.path:
        words = [written, _SCRIPTED_TRANSCRIPT]
    elif corrected or (recording.human and not recording.text):
        words = [placed, _SCRIPTED_TRANSCRIPT]
    else:
        words = [placed_text, _TRANSCRIPT] if recording.human else [_CLEAN, _ALIGN, _TRANSCRIPT]
    return [*words, *_readers(config), _scores(config)]


def versions(config: Config) -> dict[str, dict[str, str | int]]:
    return {
        "stages": {name: stage.version.split()[0] for name, stage in stages(config).items()},
        "scores": {name: score.version for name, score in SCORES.items()},
    }


def _readers(config: Config) -> list[Stage]:
    readers = [stage for stage in _READERS if config.has_model(stage.name)]
    return [stage for stage in readers if not (stage.name == "vectors" and config.tagger_vectors)]


def _scores(config: Config) -> Stage:
    return Stage(
        "scores",
        "2 " + " ".join(f"{name}:{score.version}" for name, score in SCORES.items()),
        ("survey", "align", "transcript", *(stage.name for stage in _readers(config))),
        Analysis,
        lambda context: partial(analyse, context.config),
        cost=0.2,
        settings=("language", "method", "pause_seconds", "chunk_words", "check_language", "tagger_vectors"),
    )


def _glued(function: Callable[..., Any]) -> Callable[[Context], Callable[..., Any]]:
    return lambda context: partial(function, context.config)


def _reader(name: str, cost: float, make: Callable[[Model, Context], Any], *settings: str) -> Stage:
    def load(context: Context) -> Any:
        return make(context.models[name], context)

    return Stage(name, "1", ("transcript",), list[Reading], load, cost, settings=settings, has_model=True)


SURVEY = Stage("survey", "1", ("path", "channel"), Survey, lambda _: audio.survey, cost=0)
_ACTIVITY = Stage("activity", "1", (AUDIO,), Activity, lambda _: Voice(), cost=1, per_span=True)
_VOICEPRINTS = Stage(
    "voiceprints", "1", (AUDIO, "activity"), Voiceprints, lambda _: Printer(), 3, per_span=True
)
_ACOUSTIC = Stage(
    "acoustic",
    "1",
    (AUDIO, "activity"),
    Emissions,
    lambda context: Acoustic(context.models["acoustic"], context.hardware),
    cost=30,
    per_span=True,
    settings=("precision",),
    has_model=True,
    batched=True,
)
_VOICES = Stage("voices", "1", ("voiceprints",), Script, lambda _: find_voices, cost=0.1, stands_for="turns")
_TURNS = Stage(
    "turns",
    "1",
    ("turns_file", "stem", "survey", "activity", "acoustic"),
    Script,
    _glued(glue.timed_turns),
    cost=0.1,
    settings=("language",),
)
_SCRIPT = replace(_TURNS, name="read", inputs=("turns_file",), load=_glued(glue.turns), stands_for="turns")
_CLEAN = Stage(
    "clean",
    "1",
    (AUDIO, "activity", "acoustic", FLOOR),
    list[Passage],
    lambda context: Clean(Whisper(context.models["clean"], context.hardware), context.config.spoken),
    cost=55,
    per_span=True,
    settings=("language", "precision"),
    has_model=True,
    batched=True,
)
_ALIGN = Stage(
    "align",
    "1",
    ("activity", "acoustic", "clean", FLOOR),
    Annotation,
    _glued(glue.aligned),
    cost=0.3,
    per_span=True,
    settings=("language", "method"),
)
_PLACERS = [
    Stage(
        name,
        "1",
        inputs,
        list[Annotation],
        _glued(function),
        0.5,
        settings=_ALIGN.settings,
        stands_for="align",
    )
    for name, inputs, function in (
        ("place", (SCRIPT, "voice", "keep", "activity", "acoustic"), glue.placed),
        ("place_text", ("text", "activity", "acoustic", FLOOR), glue.placed_text),
        ("as_written", (SCRIPT, "voice"), lambda _, script, voice: take_as_written(script, voice)),
    )
]
_TRANSCRIPT = Stage(
    "transcript",
    "2",
    ("align", "tasks", FLOOR),
    Transcript,
    lambda context: glue.Transcriber(context.config).by_the_clock,
    cost=0.2,
    settings=("language", "chunk_words"),
)
_SCRIPTED_TRANSCRIPT = replace(
    _TRANSCRIPT,
    name="utterances",
    version="1",
    inputs=("align", "tasks", SCRIPT, "voice"),
    load=lambda context: glue.Transcriber(context.config).by_the_script,
    stands_for="transcript",
)
_READERS = [
    _reader(
        "tags",
        1,
        lambda model, context: Tagger(model, context.hardware, context.config.tagger_vectors),
        "tagger_vectors",
    ),
    _reader("vectors", 0.3, lambda model, _: Vectors(model)),
    _reader("grammar", 2, lambda model, context: Grammar(model, context.hardware)),
    _reader("infilling", 7, lambda model, context: Infilling(model, context.hardware), "precision"),
    _reader("perplexity", 4, lambda model, context: Perplexity(model, context.hardware)),
]
