"""The one list of stages. The runners know nothing of what any of them does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from speechmarkers import audio
from speechmarkers.actors.acoustic import Acoustic
from speechmarkers.actors.clean import Clean
from speechmarkers.actors.grammar import Grammar
from speechmarkers.actors.hardware import Hardware, set_up
from speechmarkers.actors.hub import Model
from speechmarkers.actors.infilling import Infilling
from speechmarkers.actors.lexicon import Lexicon
from speechmarkers.actors.perplexity import Perplexity
from speechmarkers.actors.tagger import Tagger
from speechmarkers.actors.vectors import Vectors
from speechmarkers.actors.voice import Voice
from speechmarkers.actors.whisper import Whisper
from speechmarkers.annotate.align import align
from speechmarkers.annotate.heard import Hearing
from speechmarkers.annotate.sound import Sound
from speechmarkers.annotate.transcript import build_transcript
from speechmarkers.config import Config
from speechmarkers.records import (
    Activity,
    Analysis,
    Annotation,
    Emissions,
    Passage,
    Reading,
    Survey,
    Task,
    Transcript,
)
from speechmarkers.scores import SCORES
from speechmarkers.scores.analysis import analyse

AUDIO = "audio"
"""As an input: the span's samples. Any other input is an earlier stage or a field of the Recording."""


@dataclass(frozen=True)
class Context:
    """All that a worker needs, on any machine."""

    config: Config
    models: dict[str, Model]
    store: Path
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
    output: Any
    load: Callable[[Context], Callable[..., Any]]
    """Loads what the stage needs, and returns the function from its inputs to its output."""
    cost: float
    """Its share of the time on a CPU, for the progress bar."""
    per_span: bool = False
    settings: tuple[str, ...] = ()
    has_model: bool = False
    """The model is that of the job with the stage's name."""


def stages(config: Config) -> list[Stage]:
    readers = [stage for stage in _READERS if config.has_model(stage.name)]
    readers = [stage for stage in readers if not (stage.name == "vectors" and config.tagger_vectors)]
    scores = Stage(
        "scores",
        "1 " + " ".join(f"{name}:{score.version}" for name, score in SCORES.items()),
        ("survey", "tasks", "align", "transcript", *(stage.name for stage in readers)),
        Analysis,
        lambda context: partial(analyse, context.config),
        cost=0.2,
        settings=("language", "method", "pause_seconds", "chunk_words", "check_language", "tagger_vectors"),
    )
    return [SURVEY, *SPEECH, _TRANSCRIPT, *readers, scores]


def _align(context: Context) -> Callable[..., Annotation]:
    def run(activity: Activity, emissions: Emissions, passages: list[Passage]) -> Annotation:
        hearing = Hearing(Sound(activity), emissions)
        return align(hearing, passages, context.config.spoken, by_blanks=context.config.method == "paper")

    return run


def _transcript(context: Context) -> Callable[..., Transcript]:
    lexicon = Lexicon(context.config.spoken)

    def run(annotations: list[Annotation], tasks: tuple[Task, ...]) -> Transcript:
        words = lexicon([word for annotation in annotations for word in annotation.words])
        others = [other for annotation in annotations for other in annotation.others]
        return build_transcript(words, others, tasks, context.config.chunk_words)

    return run


def _reader(name: str, cost: float, make: Callable[[Model, Context], Any], *settings: str) -> Stage:
    def load(context: Context) -> Any:
        return make(context.models[name], context)

    return Stage(name, "1", ("transcript",), list[Reading], load, cost, settings=settings, has_model=True)


SURVEY = Stage("survey", "1", ("path", "channel"), Survey, lambda _: audio.survey, cost=0)
SPEECH = [
    Stage("activity", "1", (AUDIO,), Activity, lambda _: Voice(), cost=1, per_span=True),
    Stage(
        "acoustic",
        "1",
        (AUDIO, "activity"),
        Emissions,
        lambda context: Acoustic(context.models["acoustic"], context.hardware),
        cost=30,
        per_span=True,
        settings=("precision",),
        has_model=True,
    ),
    Stage(
        "clean",
        "1",
        (AUDIO, "activity", "acoustic"),
        list[Passage],
        lambda context: Clean(Whisper(context.models["clean"], context.hardware), context.config.spoken),
        cost=55,
        per_span=True,
        settings=("language", "precision"),
        has_model=True,
    ),
    Stage(
        "align",
        "1",
        ("activity", "acoustic", "clean"),
        Annotation,
        _align,
        cost=0.3,
        per_span=True,
        settings=("language", "method"),
    ),
]
_TRANSCRIPT = Stage(
    "transcript",
    "1",
    ("align", "tasks"),
    Transcript,
    _transcript,
    cost=0.2,
    settings=("language", "chunk_words"),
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
