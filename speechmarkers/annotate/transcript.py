"""A recording's words as turns, sentences and chunks."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

from speechmarkers.annotate.sentences import split_sentences
from speechmarkers.records import Interval, Sentence, Task, Transcript, Word

BACKCHANNEL_SECONDS = 1.0
"""An interviewer's sound shorter than this ("mm-hmm", "right") doesn't end the participant's turn."""


def build_transcript(
    words: list[Word], others: list[Interval], tasks: Sequence[Task], chunk_words: int
) -> Transcript:
    others = [other for other in _joined(others) if other.seconds >= BACKCHANNEL_SECONDS]
    sentences = [
        Sentence(tokens, number, task, latency if index == 0 else None)
        for number, (turn, task, latency) in enumerate(_turns(words, others, tasks))
        for index, tokens in enumerate(split_sentences(turn))
    ]
    chunks = [
        chunk
        for _, of_task in groupby(sentences, key=lambda sentence: sentence.task)
        for chunk in split_chunks(list(of_task), chunk_words)
    ]
    return Transcript(chunks, has_interviewer=bool(others))


def split_chunks(sentences: list[Sentence], chunk_words: int) -> list[list[Sentence]]:
    """Whole sentences, at least `chunk_words` words in each; a remainder joins the chunk before it."""
    chunks: list[list[Sentence]] = [[]]
    count = 0
    for sentence in sentences:
        if count >= chunk_words:
            chunks.append([])
            count = 0
        chunks[-1].append(sentence)
        count += len(sentence.words)
    if count < chunk_words and len(chunks) > 1:
        remainder = chunks.pop()
        chunks[-1] += remainder
    return chunks


def _joined(others: list[Interval]) -> list[Interval]:
    """Puts together what a span's end cut in two."""
    joined: list[Interval] = []
    for other in others:
        touches = bool(joined) and other.start - joined[-1].end < 0.015
        joined.append(Interval(joined.pop().start, other.end) if touches else other)
    return joined


def _turns(
    words: list[Word], others: list[Interval], tasks: Sequence[Task]
) -> Iterator[tuple[list[Word], str | None, float | None]]:
    """Each turn's words, its task, and how long after the interviewer it began."""
    middles = [(other.start + other.end) / 2 for other in others]
    borders = sorted(time for task in tasks for time in (task.start, task.end))

    def place(word: Word) -> tuple[int, int]:
        middle = (word.start + word.end) / 2
        return bisect_left(middles, middle), bisect_left(borders, middle)

    answered = 0
    for (asked, _), group in groupby(words, key=place):
        turn = list(group)
        middle = (turn[0].start + turn[0].end) / 2
        task = next((task.name for task in tasks if task.start < middle <= task.end), None)
        yield turn, task, turn[0].start - others[asked - 1].end if asked > answered else None
        answered = asked
