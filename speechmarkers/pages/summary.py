"""The plain sentences that a recording's page starts with."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from speechmarkers.pages.comparison import UNMARKED, Column
from speechmarkers.pages.entries import Entry, Speech
from speechmarkers.pages.wording import counted, listed, span, title
from speechmarkers.records import Kind
from speechmarkers.scores.analysis import in_whole

if TYPE_CHECKING:
    from speechmarkers.learn.norms import Norms

_NAMED = 3


def of_speech(entry: Entry, speech: Speech, method: str) -> Iterator[str]:
    assert entry.whole
    if not entry.speech_found:
        yield "No speech was found in this recording, so it has no scores."
        return
    if entry.other_language:
        yield "Much of this speech seems to be in another language than the run's, so it has no scores."
        return
    values = entry.whole.values()
    if values["words"] is None:
        yield "All the speech is in naming tests, so it is scored task by task and not as a whole."
        return
    who = "The participant" if entry.chosen else "This voice"
    said = f"{who} said {counted(int(values['words']), 'word')}"
    yield f"{said} in {span(seconds)}." if (seconds := values["seconds"]) else f"{said}."
    if rate := values["words_per_second"]:
        yield f"Speech came at {counted(round(rate * 60), 'word')} a minute, pauses included."
    if (pauses := values["pauses_per_word"]) is not None:
        yield _of_pauses(pauses, values["pause_length_q50"])
    yield _of_disfluencies(Counter(word["kind"] for word in speech.words if in_whole(word["task"], method)))
    if naming := [str(part.task) for part in entry.tasks if not in_whole(part.task, method)]:
        yield f"These figures leave out the naming tests ({', '.join(naming)})."


def _of_pauses(per_word: float, median: float | None) -> str:
    if not per_word:
        return "There was no pause."
    typical = f", typically of {median:.1f} s" if median else ""
    if per_word < 2 / 3:
        return f"There was a pause about every {1 / per_word:.0f} words{typical}."
    return f"There were about {per_word:.1f} pauses a word{typical}."


def _of_disfluencies(kinds: Counter[str]) -> str:
    found = [
        counted(kinds[kind], one, many)
        for kind, one, many in [
            (Kind.FILLER, "filler (such as “uh”)", "fillers (such as “uh”)"),
            (Kind.REPETITION, "repeated word", ""),
            (
                Kind.UNINTELLIGIBLE,
                "stretch that could not be made out",
                "stretches that could not be made out",
            ),
        ]
        if kinds[kind]
    ]
    return f"The transcript has {listed(found)}." if found else "No filler or repeated word was found."


def of_norms(entry: Entry, main: Column, tasks: list[Column], norms: "Norms") -> Iterator[str]:
    if main.compared:
        yield from _of_flags(main)
        if beyond_all := main.beyond_all:
            named = _named(main, beyond_all)
            yield f"The norms' speakers are all alike in {named}, and this recording differs."
    elif compared := [task for task in tasks if task.compared]:
        yield "The norms' speakers did another set of tasks, so the recording is compared task by task."
        beyond = [str(task.task) for task in compared if not task.within_chance]
        if beyond:
            yield f"In {listed(beyond)}, more scores lie outside their range than chance usually gives."
        else:
            yield "In no task do more scores lie outside their range than chance could give."
    elif (entry.transcript_source == "human") != (norms.fingerprint.transcripts == "human"):
        yield f"No score is compared with the norms, whose transcripts are {norms.fingerprint.transcripts}."
    else:
        ours = ", ".join(str(task.task) for task in tasks) or UNMARKED
        yield (
            "No score is compared with the norms, since speech differs from task to task. "
            f"Their task: {norms.task}. This recording's: {ours}."
        )


def _of_flags(column: Column) -> Iterator[str]:
    count, total = len(column.flagged), counted(column.compared, "score")
    lie = f"{count or 'none'} {'lies' if count < 2 else 'lie'}"
    yield f"Of {total} compared with the norms, {lie} outside their range."
    if not column.within_chance:
        more = ", and more in a sample as short as this" if column.short else ""
        yield f"Chance alone would give {column.expected}{more}."
        yield f"The furthest out: {_named(column, column.flagged)}."
        yield "Related scores move together, so several flags may be one finding."
        return
    yield f"Chance alone would give {column.expected}{', so that number is not unusual' * bool(count)}."
    if far := column.far:
        yield f"Even so, {_named(column, far)} {'lie' if far[1:] else 'lies'} far from their mean."


def _named(column: Column, scores: list[str]) -> str:
    return listed([f"“{title(name)}” ({column.cells[name].side})" for name in scores[:_NAMED]])
