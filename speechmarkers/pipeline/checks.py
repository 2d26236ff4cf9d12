"""The checks that a run and a dry run share, and how both word a failure."""

import posixpath

from speechmarkers.annotate.anchors import on_the_clock
from speechmarkers.corpora.ids import printable
from speechmarkers.corpora.typed import spoken_text
from speechmarkers.dialogue import Script
from speechmarkers.errors import BadRecording
from speechmarkers.records import Recording

_MOST_LETTERS_A_SECOND = 50
"""Forced alignment needs a frame of 20 ms for each letter."""


def check_times(recording: Recording, seconds: float) -> None:
    """Some tasks may lie past the end, since a recorder can stop early. If all do, the sheet is wrong."""
    if (recording.participant_at or 0) > seconds:
        raise BadRecording(
            f"it ends before {recording.participant_at:g} s, where the participant was said to speak"
        )
    if recording.tasks and (first := min(task.start for task in recording.tasks)) >= seconds:
        raise BadRecording(f"it ends before {first:g} s, where its first task was said to start")
    words = spoken_text(recording.text or "").split()
    if sum(map(str.isalnum, "".join(words))) > _MOST_LETTERS_A_SECOND * seconds:
        raise BadRecording(f"its text has {len(words)} words, which is more than its speech has room for")


def is_timed(script: Script) -> bool:
    return any(utterance.time for utterance in script.utterances)


def within_recording(script: Script, file: str, seconds: float) -> Script:
    """The turns of that file, cut at the recording's end."""
    script = on_the_clock(script, [], seconds)
    if not is_timed(script):
        raise BadRecording(f"{posixpath.basename(file)} has no turn within the recording's {seconds:.0f} s")
    return script


def unreadable(recording: Recording, error: OSError) -> str:
    """The cause, which names the file if that is not the recording's own."""
    cause = error.strerror or str(error)
    if error.filename in (None, recording.file):
        return cause
    return f"{printable(error.filename)}: {cause}"


def failure(recording: Recording, cause: str) -> str:
    """The recording's file and the cause, as the tables and the summary give them."""
    cause = cause.removeprefix(f"{posixpath.basename(recording.file)}: ")
    return f"{printable(recording.file)}: {cause}" if recording.file else cause
