"""The one list of stages. The runners know nothing of what they do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from speechmarkers import audio
from speechmarkers.actors.acoustic import Acoustic
from speechmarkers.actors.clean import Clean
from speechmarkers.actors.corrector import Checker
from speechmarkers.actors.grammar import Grammar
from speechmarkers.actors.hardware import Hardware, set_up
from speechmarkers.actors.hub import Model
from speechmarkers.actors.infilling import Infilling
from speechmarkers.actors.judge import Judge
from speechmarkers.actors.llms import Llm, load_llm
from speechmarkers.actors.ngram import Ngram
from speechmarkers.actors.perplexity import Perplexity
from speechmarkers.actors.rewriter import Rewriter
from speechmarkers.actors.tagger import Tagger
from speechmarkers.actors.vectors import Vectors
from speechmarkers.actors.voice import Voice
from speechmarkers.actors.voiceprints import Printer
from speechmarkers.actors.whisper import Whisper
from speechmarkers.actors.whisper_alone import WhisperAlone
from speechmarkers.annotate.diarization import find_voices
from speechmarkers.annotate.spelling import spell
from speechmarkers.annotate.unheard import take_as_written
from speechmarkers.config import Config
from speechmarkers.dialogue import Script
from speechmarkers.pipeline import glue
from speechmarkers.records import (
    Activity,
    Analysis,
    Annotation,
    Corrected,
    Emissions,
    Passage,
    Reading,
    Survey,
    Transcript,
    Voiceprints,
)
from speechmarkers.scores import SCORES
from speechmarkers.scores.analysis import analyse, unscored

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
    borrows: tuple[str, ...] = ()
    """Other jobs whose models it loads."""

    @property
    def role(self) -> str:
        return self.stands_for or self.name


def scoring(readers: list[Stage]) -> Stage:
    return Stage(
        "scores",
        "3 " + " ".join(f"{name}:{score.version}" for name, score in SCORES.items()),
        ("survey", "align", "transcript", *(stage.name for stage in readers)),
        Analysis,
        _glued(partial(glue.warning_of_gaps, analyse)),
        cost=0.2,
        settings=("language", "method", "pause_seconds", "chunk_words", "check_language", "tagger_vectors"),
    )


def _glued(function: Callable[..., Any]) -> Callable[[Context], Callable[..., Any]]:
    return lambda context: partial(function, context.config)


def _llm(context: Context) -> Llm:
    return load_llm(context.models["corrector"], context.config.corrector, lambda: context.hardware)


def _reader(name: str, cost: float, make: Callable[[Model, Context], Any], *settings: str) -> Stage:
    def load(context: Context) -> Any:
        return make(context.models[name], context)

    return Stage(name, "1", ("transcript",), list[Reading], load, cost, settings=settings, has_model=True)


SURVEY = Stage("survey", "2", ("path", "channel"), Survey, lambda _: audio.survey, cost=0)
ACTIVITY = Stage("activity", "2", (AUDIO,), Activity, lambda _: Voice(), cost=1, per_span=True)
VOICEPRINTS = Stage(
    "voiceprints", "2", (AUDIO, "activity"), Voiceprints, lambda _: Printer(), 3, per_span=True
)
ACOUSTIC = Stage(
    "acoustic",
    "2",
    (AUDIO, "activity"),
    Emissions,
    lambda context: Acoustic(context.models["acoustic"], context.hardware, context.config.spoken),
    cost=30,
    per_span=True,
    settings=("precision",),
    has_model=True,
    batched=True,
)
VOICES = Stage(
    "voices", "2", ("voiceprints", "survey"), Script, lambda _: find_voices, cost=0.1, stands_for="turns"
)
TURNS = Stage(
    "turns",
    "2",
    ("turns_file", "stem", "survey", "activity", "acoustic"),
    Script,
    _glued(glue.timed_turns),
    cost=0.1,
    settings=("language",),
)
READ_TURNS = replace(TURNS, name="read", inputs=("turns_file",), load=_glued(glue.turns), stands_for="turns")
TYPED_TURNS = replace(
    TURNS,
    name="typed",
    inputs=("text", "survey", "activity", "acoustic"),
    load=_glued(glue.typed_turns),
    stands_for="turns",
)
CLEAN = Stage(
    "clean",
    "4",
    (AUDIO, "activity", "acoustic", FLOOR),
    list[Passage],
    lambda context: Clean(Whisper(context.models["clean"], context.hardware), context.config.spoken),
    cost=55,
    per_span=True,
    settings=("language", "precision"),
    has_model=True,
    batched=True,
)
ALIGN = Stage(
    "align",
    "5",
    ("activity", "acoustic", "clean", FLOOR),
    Annotation,
    _glued(glue.aligned),
    cost=0.3,
    per_span=True,
    settings=("language", "method"),
)
WHISPER_ALONE = replace(
    CLEAN,
    version="3 alone",
    inputs=(AUDIO, "activity"),
    output=Annotation,
    load=lambda context: WhisperAlone(
        Whisper(context.models["clean"], context.hardware), context.config.spoken
    ),
    stands_for="align",
)
GREEDY = replace(
    ALIGN,
    name="greedy",
    version="2",
    inputs=("activity", "acoustic"),
    load=lambda _: spell,
    stands_for="align",
)
NGRAM = replace(
    GREEDY,
    name="ngram",
    load=lambda context: partial(spell, search=Ngram(context.models["ngram"], context.config)),
    cost=3,
    settings=("language", "ngram_weight", "word_bonus"),
    has_model=True,
)
UNSCORED = Stage(
    "text",
    "1",
    ("survey", "align", "transcript"),
    Analysis,
    _glued(partial(glue.warning_of_gaps, unscored)),
    0.1,
    stands_for="scores",
    settings=("language", "pause_seconds", "check_language"),
)
REWRITTEN = Stage(
    "corrector",
    "1 rewritten",
    ("align",),
    Corrected,
    lambda context: Rewriter(_llm(context), context.config),
    cost=100,
    per_span=True,
    settings=("language", "precision", "corrector"),
    has_model=True,
)
CHECKED = replace(
    REWRITTEN,
    version="2",
    inputs=(AUDIO, "activity", "acoustic", "align", FLOOR),
    load=lambda context: Checker(
        _llm(context), Judge(context.models["clean"], context.hardware, context.config.spoken), context.config
    ),
    cost=200,
    borrows=("clean",),
)
CORRECTED = Stage("corrected", "1", ("scores", "corrector"), Analysis, lambda _: glue.corrected, cost=0.1)
PLACERS = [
    Stage(
        name,
        "2",
        inputs,
        list[Annotation],
        _glued(function),
        0.5,
        settings=ALIGN.settings,
        stands_for="align",
    )
    for name, inputs, function in (
        ("place", (SCRIPT, "voice", "keep", "activity", "acoustic"), glue.placed),
        ("place_text", ("text", "voice", "activity", "acoustic", FLOOR), glue.placed_text),
        ("as_written", (SCRIPT, "voice"), lambda _, script, voice: take_as_written(script, voice)),
    )
]
TRANSCRIPT = Stage(
    "transcript",
    "3",
    ("align", "tasks", FLOOR),
    Transcript,
    lambda context: glue.Transcriber(context.config).by_the_clock,
    cost=0.2,
    settings=("language", "chunk_words"),
)
SCRIPTED_TRANSCRIPT = replace(
    TRANSCRIPT,
    name="utterances",
    version="3",
    inputs=("align", "tasks", SCRIPT, "voice"),
    load=lambda context: glue.Transcriber(context.config).by_the_script,
    stands_for="transcript",
)
READERS = [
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
