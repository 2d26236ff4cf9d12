"""An analysis on the recording's clock, for Praat and for video players."""

import html
import tempfile
from itertools import groupby
from pathlib import Path

from speechmarkers.records import Analysis, Kind, Sentence, Timing, Word

_CUE_LETTERS, _CUE_SECONDS, _CUE_GAP = 80, 7, 1.5

Stretch = tuple[float, float, str]


def write_textgrid(analysis: Analysis) -> str:
    from praatio import textgrid

    timed = [sentence for sentence in analysis.sentences if sentence.timing]
    tokens = [token for sentence in timed if sentence.timing >= Timing.WORDS for token in sentence.tokens]
    by_task = [(task, list(group)) for task, group in groupby(timed, key=lambda sentence: sentence.task)]
    tiers: dict[str, list[Stretch]] = {
        "participant": [(one.tokens[0].start, one.tokens[-1].end, one.text or "…") for one in timed],
        "interviewer": [(other.start, other.end, "…") for other in analysis.others],
        "words": [(token.start, token.end, token.text or "…") for token in tokens],
        "kinds": [
            (token.start, token.end, token.kind.value) for token in tokens if token.kind is not Kind.WORD
        ],
        "pauses": [(pause.start, pause.end, f"{pause.seconds:.2f}") for pause in analysis.pauses],
        "tasks": [(own[0].tokens[0].start, own[-1].tokens[-1].end, task) for task, own in by_task if task],
    }
    length = max([analysis.duration or 1, *(end for tier in tiers.values() for _, end, _ in tier)])
    grid = textgrid.Textgrid(0, length)
    for name, stretches in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, _apart(stretches), 0, length))
    with tempfile.TemporaryDirectory() as folder:
        grid.save(str(file := Path(folder, "grid")), "long_textgrid", includeBlankSpaces=True)
        return file.read_text(encoding="utf-8")


def _apart(stretches: list[Stretch]) -> list[Stretch]:
    """A tier can't hold overlaps, which a transcript's bullets may have."""
    kept: list[Stretch] = []
    for start, end, label in sorted(stretches):
        if (start := max(start, kept[-1][1] if kept else 0)) < end:
            kept.append((start, end, label))
    return kept


def write_srt(analysis: Analysis) -> str:
    cues = [cue for sentence in analysis.sentences if sentence.timing for cue in _cues(sentence)]
    return "".join(
        f"{number}\n{_stamp(cue[0].start)} --> {_stamp(cue[-1].end)}\n{_shown(cue)}\n\n"
        for number, cue in enumerate(cues, start=1)
    )


def _shown(words: list[Word]) -> str:
    """Players read markup in subtitles."""
    return html.escape(Sentence(words).text, quote=False)


def _cues(sentence: Sentence) -> list[list[Word]]:
    cues: list[list[Word]] = []
    for word in sentence.words:
        cue = cues[-1] if cues else []
        letters = sum(len(one.written) + 1 for one in [*cue, word])
        if (
            cue
            and letters <= _CUE_LETTERS
            and word.end - cue[0].start <= _CUE_SECONDS
            and word.start - cue[-1].end <= _CUE_GAP
        ):
            cue.append(word)
        else:
            cues.append([word])
    return cues


def _stamp(seconds: float) -> str:
    rest, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02},{milliseconds:03}"
