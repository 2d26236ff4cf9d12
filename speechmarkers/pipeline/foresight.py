"""What a run would find wrong with a recording, as far as that shows without a model."""

import errno
from dataclasses import dataclass, field

from speechmarkers import audio
from speechmarkers.config import Config
from speechmarkers.corpora.pairs import stem
from speechmarkers.corpora.turns import read_turns, typed_script
from speechmarkers.decoding import check_header
from speechmarkers.dialogue import EVERYONE, LONGEST, Script
from speechmarkers.errors import BadRecording
from speechmarkers.pipeline.casting import cast
from speechmarkers.pipeline.checks import check_times, failure, is_timed, unreadable, within_recording
from speechmarkers.pipeline.routes import text_gives_turns
from speechmarkers.records import Recording
from speechmarkers.storage import Files


@dataclass(frozen=True)
class Forecast:
    seconds: float = 0
    error: str | None = None
    """The file and the cause, as a run gives them."""
    warnings: list[str] = field(default_factory=list)


def foresee(recording: Recording, files: Files, config: Config, read_whole: bool) -> Forecast:
    """With `read_whole` the sound is decoded to its end. Otherwise only its header is checked."""
    try:
        _check_listing(recording, files)
        seconds = _length(recording, read_whole)
        warnings = _check_against_length(recording, seconds, config)
        return Forecast(seconds or 0, warnings=warnings)
    except BadRecording as error:
        return Forecast(error=failure(recording, str(error)))
    except OSError as error:
        return Forecast(error=failure(recording, unreadable(recording, error)))


def _check_listing(recording: Recording, files: Files) -> None:
    if recording.problem or not recording.file:
        raise BadRecording(recording.problem or "the row names no file")
    for file in filter(None, (recording.file, recording.turns)):
        if not files.stat(file):
            raise FileNotFoundError(errno.ENOENT, "no such file", file)


def _length(recording: Recording, read_whole: bool) -> float | None:
    """None for a transcript that has no audio."""
    if not recording.path:
        return None
    if not read_whole and (seconds := check_header(recording.path, recording.channel)):
        return seconds
    return audio.survey(recording.path, recording.channel).seconds


def _check_against_length(recording: Recording, seconds: float | None, config: Config) -> list[str]:
    """In the order in which a run meets them, so that the same fault comes first. Returns warnings."""
    warnings = []
    script = None
    if recording.turns:
        script = read_turns(recording.turns, stem(recording.path), config.spoken)
        if seconds is not None:
            warnings += _turns_past_the_end(script, seconds)
            placed = within_recording(script, recording.turns, seconds)
            script = placed if is_timed(script) else script
    elif text_gives_turns(recording):
        script = typed_script(recording.text or "", config.spoken)
    if seconds is not None:
        check_times(recording, seconds)
        late = [task.name for task in recording.tasks if task.start >= seconds]
        warnings += [f"The task {name} starts after the recording's end." for name in late]
    if script is None:
        _check_voice_name(recording)
    elif is_timed(script) or seconds is None or recording.participant_at is None:
        # Who speaks at a given moment of an untimed transcript is known only once the sound is heard.
        cast(script, recording)
    return warnings


def _turns_past_the_end(script: Script, seconds: float) -> list[str]:
    starts = [utterance.time.start for utterance in script.utterances if utterance.time]
    if late := sum(start >= seconds for start in starts):
        return [f"Turns that start after the recording's end: {late} of {len(starts)}."]
    return []


def _check_voice_name(recording: Recording) -> None:
    """Voices that are found in the sound have numbers, so no other name can be among them."""
    name = recording.participant
    if name and not recording.channel and name not in (EVERYONE, LONGEST) and not name.isdecimal():
        raise BadRecording(f"it has no voice {name!r}, only numbered ones; a turns file can give them names")
