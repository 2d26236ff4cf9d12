"""Who of a recording's speakers is the participant. Where nothing says so, each gets a row."""

from speechmarkers.annotate.floor import joined, within
from speechmarkers.dialogue import EVERYONE, LONGEST, Script
from speechmarkers.errors import BadRecording
from speechmarkers.records import Interval, Recording

_NEAR_SECONDS = 2.0


def cast(script: Script, recording: Recording) -> list[str]:
    """The voices to score. If there is but one, it is the participant's."""
    speakers = script.speakers or [script.participant or "PAR"]
    times = {
        name: joined(one.time for one in script.utterances if one.speaker == name and one.time)
        for name in speakers
    }
    by_name = {name.casefold(): name for name in [*speakers, *script.labels]}
    if recording.participant == LONGEST:
        return [max(speakers, key=lambda name: sum(time.seconds for time in times[name]))]
    if recording.participant and recording.participant != EVERYONE:
        if recording.participant.casefold() not in by_name:
            raise BadRecording(f"it has no voice {recording.participant!r}, only {', '.join(speakers)}")
        return [by_name[recording.participant.casefold()]]
    if recording.participant_at is not None:
        return [_speaking_at(recording.participant_at, times)]
    if script.participant:
        return [script.participant]
    named = recording.turns and by_name.get((recording.speaker or "").casefold())
    return [named] if named else speakers


def _speaking_at(moment: float, times: dict[str, list[Interval]]) -> str:
    for reach in (0.005, _NEAR_SECONDS):
        near = [name for name in times if within(times[name], Interval(moment - reach, moment + reach))]
        if len(near) == 1:
            return near[0]
        if near:
            raise BadRecording(
                f"{' and '.join(near)} both speak at about {moment:g} s; give a moment of one alone"
            )
    raise BadRecording(f"nobody speaks at {moment:g} s, where the participant was said to")
