"""Which stages some settings call for, and which of those a recording goes through."""

from dataclasses import replace

from speechmarkers.config import Config
from speechmarkers.corpora.typed import is_dialogue
from speechmarkers.dialogue import EVERYONE
from speechmarkers.pipeline.stages import (
    ACOUSTIC,
    ACTIVITY,
    ALIGN,
    CHECKED,
    CLEAN,
    CORRECTED,
    GREEDY,
    NGRAM,
    PLACERS,
    READ_TURNS,
    READERS,
    REWRITTEN,
    SCRIPTED_TRANSCRIPT,
    SURVEY,
    TRANSCRIPT,
    TURNS,
    TYPED_TURNS,
    UNSCORED,
    VOICEPRINTS,
    VOICES,
    WHISPER_ALONE,
    Stage,
    scoring,
)
from speechmarkers.records import Recording
from speechmarkers.scores import SCORES


def phases(config: Config) -> list[list[Stage]]:
    """All the stages. Every recording is through one phase before any starts the next."""
    return [
        [SURVEY],
        [ACTIVITY, VOICEPRINTS, *_acoustic(config)],
        [VOICES, TURNS, READ_TURNS, TYPED_TURNS],
        _recognisers(config),
        [*PLACERS, *_transcripts(config), *_readers(config), _scores(config)],
        *filter(None, [_correctors(config)]),
    ]


def stages(config: Config) -> dict[str, Stage]:
    return {stage.name: stage for phase in phases(config) for stage in phase}


def hearing_route(recording: Recording, config: Config) -> list[Stage]:
    """Up to who speaks when. It is the same for all of a recording's rows."""
    if not recording.path:
        return [READ_TURNS]
    if recording.turns and not config.transcriber:
        return [SURVEY, ACTIVITY, *_acoustic(config), TURNS]
    if recording.channel or recording.participant == EVERYONE or config.transcriber:
        return [SURVEY, ACTIVITY, *_acoustic(config)]
    if text_gives_turns(recording):
        return [SURVEY, ACTIVITY, *_acoustic(config), TYPED_TURNS]
    return [SURVEY, ACTIVITY, VOICEPRINTS, *_acoustic(config), VOICES]


def text_gives_turns(recording: Recording) -> bool:
    """Its speakers' labels do, unless the user points to a turns file, a channel or a voice in the sound."""
    choice = recording.participant or ""
    if recording.turns or recording.channel or choice == EVERYONE or choice.isdecimal():
        return False
    return is_dialogue(recording.text or "")


def speaker_route(recording: Recording, corrected: bool, config: Config) -> list[Stage]:
    """From there to one speaker's analysis, which the last stage gives."""
    placed, placed_text, written = PLACERS
    by_the_clock, by_the_script = _transcripts(config)
    rest = [*_readers(config), _scores(config)]
    if not recording.path:
        return [written, by_the_script, *rest]
    if corrected or (recording.human and not recording.text):
        return [placed, by_the_script, *rest]
    if recording.human:
        return [placed_text, by_the_clock, *rest]
    return [*_recognisers(config), by_the_clock, *rest, *_correctors(config)]


def versions(config: Config) -> dict[str, dict[str, str | int]]:
    return {
        "stages": {name: stage.version.split()[0] for name, stage in stages(config).items()},
        "scores": {name: score.version for name, score in SCORES.items()},
    }


def _acoustic(config: Config) -> list[Stage]:
    # MMS takes its adapter by the language, and English is what it has as it comes.
    settings = ACOUSTIC.settings + ("language",) * (config.language != "en")
    return [replace(ACOUSTIC, settings=settings)] * config.has_model("acoustic")


def _recognisers(config: Config) -> list[Stage]:
    if config.transcriber == "acoustic":
        return [NGRAM if config.models.ngram else GREEDY]
    return [WHISPER_ALONE] if config.transcriber == "clean" else [CLEAN, ALIGN]


def _transcripts(config: Config) -> list[Stage]:
    """Where nothing is scored, the words aren't looked up."""
    return [
        replace(stage, version=stage.version + " bare" * bool(config.transcriber))
        for stage in (TRANSCRIPT, SCRIPTED_TRANSCRIPT)
    ]


def _correctors(config: Config) -> list[Stage]:
    return {"off": [], "checked": [CHECKED, CORRECTED], "paper": [REWRITTEN, CORRECTED]}[
        config.corrector.mode
    ]


def _readers(config: Config) -> list[Stage]:
    readers = [stage for stage in READERS if config.has_model(stage.name)]
    return [stage for stage in readers if not (stage.name == "vectors" and config.tagger_vectors)]


def _scores(config: Config) -> Stage:
    return UNSCORED if config.transcriber else scoring(_readers(config))
