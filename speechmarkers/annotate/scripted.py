"""A person's transcript against the audio. Its words stand whatever was heard; we only time them."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from speechmarkers.annotate.align import classed, other_sounds, to_edges, to_words
from speechmarkers.annotate.anchors import borders
from speechmarkers.annotate.edited import with_mended_bullets
from speechmarkers.annotate.floor import MARGIN, floor_of, restrict, trimmed, within
from speechmarkers.annotate.forced import force, rows_needed
from speechmarkers.annotate.heard import Heard, Hearing
from speechmarkers.annotate.matching import Piece, after_silence, placed
from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.annotate.pairing import pair
from speechmarkers.annotate.sound import Sound
from speechmarkers.annotate.unsaid import without_unsaid
from speechmarkers.dialogue import Floor, Script, Token
from speechmarkers.errors import BadRecording
from speechmarkers.languages import Language
from speechmarkers.records import FRAMES_PER_SECOND, Activity, Annotation, Emissions, Interval, Kind, Word

_LONGEST_WINDOW = 40 * FRAMES_PER_SECOND
"""Forced alignment takes time and memory by the square of a window's length."""
_ANY_LETTER = "?"


@dataclass
class _Window:
    start: int
    end: int
    tokens: list[Token]


def as_one(activities: list[Activity], emissions: list[Emissions]) -> tuple[Activity, Emissions]:
    """A recording's spans, end to end."""
    fields = (
        np.concatenate([getattr(one, name) for one in activities])
        for name in ("voice", "bands", "periodicity", "other")
    )
    offsets = [round(activity.start * FRAMES_PER_SECOND) for activity in activities]
    frames = np.concatenate([part.frames + offset for part, offset in zip(emissions, offsets, strict=True)])
    log_probs = np.vstack([part.log_probs for part in emissions])
    return Activity(0.0, *fields), Emissions(emissions[0].letters, log_probs, frames)


def place_text(
    text: str,
    activity: Activity,
    emissions: Emissions,
    floor: Floor | None,
    language: Language,
    by_blanks: bool,
) -> Annotation:
    """Plain text may hold everyone's words, and leave out fillers and repeats, which we then find."""
    everyone = Hearing(Sound(activity), emissions)
    written = written_words(text, language, " ".join(word.text for word in everyone.words[:2000]))
    tokens = without_unsaid([Token(plain(word), word) for word in written], everyone)
    pieces = _pieces(_Window(0, len(activity.voice), tokens), everyone)
    if pieces is None or _is_another_text(tokens, len(written), everyone):
        raise BadRecording(f"its text has {len(written)} words, which is more than its speech has room for")
    words = classed(to_edges(pieces, everyone.sound, by_blanks), everyone, language)
    own = Hearing(Sound(restrict(activity, emissions, floor)[0]), emissions) if floor else everyone
    if floor:
        words = [word for word in words if _overlap(word, floor.own) > word.seconds / 2]
    noise = own.sound.speech_to_noise(own.speech)
    return Annotation(words, 0, other_sounds(own.sound), noise, unsaid=len(written) - len(tokens))


def _is_another_text(kept: list[Token], written: int, hearing: Hearing) -> bool:
    """A reader may give up early, but then the words that are left were heard."""
    heard = {word.text for word in hearing.words}
    return len(kept) < written / 2 and sum(token.text in heard for token in kept) <= len(kept) / 2


def place_script(
    script: Script, voice: str, activity: Activity, emissions: Emissions, language: Language, by_blanks: bool
) -> list[Annotation]:
    """An annotation for each utterance: the words of the voice's own, the time of another's."""
    if script.exact:
        script = with_mended_bullets(script, voice, Hearing(Sound(activity), emissions))
    activity, emissions = restrict(activity, emissions, floor_of(script, voice, language))
    hearing = Hearing(Sound(activity), emissions)
    pieces: list[Piece] = []
    owners: list[int] = []
    for numbers, window in _windows(script, voice, hearing):
        pieces += (found := _pieces(window, hearing) or [])
        owners += numbers if found else []
    pieces = to_edges(pieces, hearing.sound, by_blanks)
    words: dict[int, list[Word]] = {}
    for number, word in _dealt(script, owners, _spread(pieces, to_words(pieces, hearing))):
        words.setdefault(number, []).append(word)
    words = _around_the_kept(script, words)
    sounds, noise = other_sounds(hearing.sound), hearing.sound.speech_to_noise(hearing.speech)
    languages = {script.foreign: math.inf} if script.foreign else {}
    return [
        Annotation(words.get(number, []), speech_to_noise=noise, languages=languages)
        if utterance.speaker == voice or utterance.time is None
        else Annotation([], others=[utterance.time if script.exact else trimmed(utterance.time, sounds)])
        for number, utterance in enumerate(script.utterances)
    ]


def _overlap(word: Word, times: list[Interval]) -> float:
    return sum(part.seconds for part in within(times, Interval(word.start, word.end)))


def _windows(script: Script, voice: str, hearing: Hearing) -> list[tuple[list[int], _Window]]:
    """Each with the numbers of its utterances. Those that overlap share one."""
    found: list[tuple[list[int], _Window]] = []
    for number, utterance in enumerate(script.utterances):
        if utterance.speaker != voice or utterance.left_out or not (utterance.time and utterance.tokens):
            continue
        start, end = (round(edge * FRAMES_PER_SECOND) for edge in (utterance.time.start, utterance.time.end))
        if found and end <= found[-1][1].start:
            continue
        if found and start < found[-1][1].end:
            numbers, window = found[-1]
            numbers.append(number)
            window.end, window.tokens = max(window.end, end), window.tokens + utterance.tokens
        else:
            found.append(([number], _Window(start, end, utterance.tokens)))
    margin = round(MARGIN * FRAMES_PER_SECOND)
    for at, (_, window) in enumerate(found):
        if not at:
            window.start = _between_words(max(window.start - margin, 0), hearing)
        following = found[at + 1][1] if at + 1 < len(found) else _Window(window.end + 2 * margin, 0, [])
        reach = min((following.start - window.end) // 2, margin)
        window.end = max(_between_words(window.end + reach, hearing), window.start)
        following.start = max(_between_words(following.start - reach, hearing), window.end)
    return found


def _between_words(frame: int, hearing: Hearing) -> int:
    at = bisect_right(hearing.words, frame, key=lambda word: word.start)
    if not at or (word := hearing.words[at - 1]).end <= frame:
        return frame
    return word.start if frame - word.start < word.end - frame else word.end


def _pieces(window: _Window, hearing: Hearing) -> list[Piece] | None:
    """None where there is too little sound for the tokens."""
    if window.end - window.start <= _LONGEST_WINDOW or len(window.tokens) < 2:
        return _forced(window, hearing)
    heard = hearing.between(window.start, window.end)
    frames = borders([token.text for token in window.tokens], heard, window.start, window.end)
    pieces: list[Piece] = []
    first = 0
    for last in range(1, len(frames)):
        length, closing = frames[last] - frames[first], last == len(frames) - 1
        if closing or (length >= _LONGEST_WINDOW // 2 and frames[last] < window.end):
            found = _forced(_Window(frames[first], frames[last], window.tokens[first:last]), hearing)
            if found is not None:
                pieces, first = pieces + found, last
            elif closing or length > 4 * _LONGEST_WINDOW:
                return None
    return pieces


def _forced(window: _Window, hearing: Hearing) -> list[Piece] | None:
    if sum(len(token.text) for token in window.tokens) > (window.end - window.start) // 2:
        return None
    # Few words may stand for a long stretch, which is then cut where a sound is known to start.
    parts: list[list[Piece]] = [[]]
    cuts = [window.start]
    for piece in _with_what_was_heard(window, hearing):
        if piece.start - cuts[-1] > _LONGEST_WINDOW:
            parts.append([])
            cuts.append(piece.start)
        parts[-1].append(piece)
    rows = pairwise(np.searchsorted(hearing.emissions.frames, [*cuts, window.end]))
    found = [_fitted(part, slice(*own), hearing) for part, own in zip(parts, rows, strict=True)]
    return None if None in found else [piece for part in found for piece in part or []]


def _fitted(pieces: list[Piece], rows: slice, hearing: Hearing) -> list[Piece] | None:
    for tried in (pieces, [piece for piece in pieces if piece.written or piece.kind is Kind.UNINTELLIGIBLE]):
        texts = [piece.text or _ANY_LETTER for piece in tried]
        if rows_needed("".join(texts)) <= rows.stop - rows.start:
            places = zip(tried, force(texts, hearing, rows), strict=True)
            return [part for piece, (frames, _) in places for part in placed(piece, frames, hearing)]
    return None


def _with_what_was_heard(window: _Window, hearing: Hearing) -> Iterator[Piece]:
    """Sounds that match no token are `other`, unless the transcript has an xxx or an aside there."""
    heard = hearing.between(window.start, window.end)
    worded = [token for token in window.tokens if token.written]
    extra: list[list[Heard]] = [[] for _ in range(len(worded) + 1)]
    texts = [word.text for word in heard]
    for found in pair([token.text for token in worded], texts, after_silence(heard), [False] * len(worded)):
        if not found.clean:
            extra[found.clean.start] += [heard[at] for at in found.heard]
    sounds = iter(extra)
    marks: set[Kind | None] = set()
    for token in [*window.tokens, None]:
        if token and not token.written:
            marks.add(token.kind)
            continue
        kind = Kind.UNINTELLIGIBLE if Kind.UNINTELLIGIBLE in marks else None if marks else Kind.OTHER
        unmatched = [Piece(word.text, start=word.start, kind=kind) for word in next(sounds)]
        yield from unmatched or [Piece("", kind=kind)] * (kind is Kind.UNINTELLIGIBLE)
        marks = set()
        if token:
            yield Piece(token.text, token.written, kind=token.kind)


def _spread(pieces: list[Piece], words: list[Word]) -> Iterator[Word]:
    """A mark covers all the sound between the written words beside it."""
    for written, group in groupby(zip(pieces, words, strict=True), key=lambda both: bool(both[0].written)):
        kinds, stretch = zip(*((piece.kind, word) for piece, word in group), strict=True)
        if not written and Kind.UNINTELLIGIBLE in kinds:
            yield from (replace(word, kind=Kind.UNINTELLIGIBLE) for word in stretch)
        elif None not in kinds:
            yield from stretch


def _dealt(script: Script, owners: list[int], words: Iterator[Word]) -> Iterator[tuple[int, Word]]:
    """Written words go to their utterances in order, and other sounds to the one that is nearest in time."""
    times = [script.utterances[number].time or Interval(0, 0) for number in owners]
    written = [
        at for at, number in enumerate(owners) for token in script.utterances[number].tokens if token.written
    ]
    count = at = 0
    for word in words if owners else ():
        if word.written:
            at, count = written[count], count + 1
        else:
            latest, middle = (
                written[count] if count < len(written) else len(owners) - 1,
                (word.start + word.end) / 2,
            )
            while at < latest and middle > (times[at].end + times[at + 1].start) / 2:
                at += 1
        yield owners[at], word


def _around_the_kept(script: Script, words: dict[int, list[Word]]) -> dict[int, list[Word]]:
    """Untouched utterances get their words back, and the others make room for them."""
    kept = {number: one.kept for number, one in enumerate(script.utterances) if one.kept}
    taken = [Interval(found[0].start, found[-1].end) for found in kept.values()]

    def fitted(word: Word) -> Word | None:
        for part in within(taken, Interval(word.start, word.end)):
            start, end = (word.start, part.start) if part.start > word.start else (part.end, word.end)
            if end - start < 0.015:
                return word if word.written else None
            word = replace(word, start=start, end=end)
        return word

    return {number: list(filter(None, map(fitted, found))) for number, found in words.items()} | kept
