"""A recording's words as turns, sentences and chunks."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from speechmarkers.annotate.floor import interruptions, takes_floor
from speechmarkers.annotate.sentences import split_sentences
from speechmarkers.annotate.waits import Act, Event, event_of, with_waits
from speechmarkers.dialogue import Floor, Script, Utterance
from speechmarkers.languages import Language
from speechmarkers.records import Annotation, Interval, Sentence, Task, Timing, Transcript, Word

_UNKNOWN = Event(Act.UNKNOWN, Interval(0, 0))


def build_transcript(
    words: list[Word],
    sounds: list[Interval],
    tasks: Sequence[Task],
    chunk_words: int,
    floor: Floor | None = None,
    questions: Sequence[Interval] = (),
) -> Transcript:
    """Turns go by the clock. `sounds` are the speech of others."""
    others, breaks = interruptions(sounds, floor, questions)
    tasks = tasks or (floor.tasks if floor else ())
    sentences = [
        Sentence(tokens, number, task, latency if index == 0 else None)
        for number, (turn, task, latency) in enumerate(_turns(words, others, breaks, tasks))
        for index, tokens in enumerate(split_sentences(turn))
    ]
    events = [
        *map(event_of, sentences),
        *(Event(Act.REMARK, other, _task_at(other, tasks)) for other in others),
        *(Event(Act.UNKNOWN, Interval(time, time)) for time in breaks),
    ]
    sentences = with_waits(sentences, sorted(events, key=lambda event: event.time.start))
    names = [task.name for task in tasks]
    return _chunked(sentences, others, names, floor.unusable if floor else 0, chunk_words)


def follow_script(
    script: Script,
    voice: str,
    placed: list[Annotation],
    tasks: Sequence[Task],
    chunk_words: int,
    language: Language,
) -> Transcript:
    """Turns go by the order of the utterances, for each of which `placed` has an annotation."""
    # A correction's own marks go before the sheet's; an original transcript's come after.
    tasks = () if script.exact and script.gems else tasks
    sentences: list[Sentence] = []
    others: list[Interval] = []
    events: list[Event] = []
    asked: Interval | None = None
    turn, place, unusable = -1, None, 0
    for utterance, found in zip(script.utterances, placed, strict=True):
        gem = None if utterance.gem is None else script.gems[utterance.gem]
        if utterance.speaker != voice:
            if takes_floor(utterance, language):
                others += found.others or [Interval(0, 0)]
                place, asked = None, next(iter(found.others), None)
                task = _task_at(asked, tasks) if asked and tasks else gem
                events.append(Event(_act_of(utterance), asked, task) if asked else _UNKNOWN)
            continue
        spoken = any(token.kind for token in utterance.tokens)
        unusable += spoken and not utterance.left_out and (not found.words or found.timing is Timing.NONE)
        if utterance.left_out or (spoken and not found.words):
            place = asked = None
            events.append(_UNKNOWN)
        elif not found.words and events and events[-1].act is Act.REMARK:
            # The transcriber noted a gesture or a silence, so an answer was due.
            events[-1] = events[-1]._replace(act=Act.QUESTION)
        for task, words in _by_task(found, tasks) if tasks else [(gem, found.words)]:
            for tokens in split_sentences(words):
                turn += place != (place := (task, None if tasks else utterance.gem))
                is_timed = found.timing and (utterance.time or found.timing >= Timing.WORDS)
                latency = round(tokens[0].start - asked.end, 6) if asked and is_timed else None
                sentences.append(Sentence(tokens, turn, task, latency, found.timing))
                events.append(event_of(sentences[-1]))
                asked = None
    sentences = with_waits(sentences, events)
    return _chunked(sentences, others, [task.name for task in tasks] or script.gems, unusable, chunk_words)


def _act_of(utterance: Utterance) -> Act:
    is_question = any(token.written.endswith("?") for token in utterance.tokens)
    return Act.QUESTION if is_question else Act.REMARK


def with_words(annotations: list[Annotation], words: list[Word]) -> list[Annotation]:
    """The annotations, with these in the place of their own words."""
    rest = iter(words)
    return [replace(one, words=[next(rest) for _ in one.words]) for one in annotations]


def _by_task(found: Annotation, tasks: Sequence[Task]) -> list[tuple[str | None, list[Word]]]:
    groups = groupby(found.words, key=lambda word: _task_at(word, tasks) if found.timing else None)
    return [(task, list(words)) for task, words in groups]


def _task_at(word: Word | Interval, tasks: Sequence[Task]) -> str | None:
    return next((task.name for task in tasks if task.start < (word.start + word.end) / 2 <= task.end), None)


def _chunked(
    sentences: list[Sentence], others: list[Interval], tasks: list[str], unusable: int, chunk_words: int
) -> Transcript:
    chunks = [
        chunk
        for _, of_task in groupby(sentences, key=lambda sentence: sentence.task)
        for chunk in split_chunks(list(of_task), chunk_words)
    ]
    return Transcript(chunks, others, list(dict.fromkeys(tasks)), unusable)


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


def _turns(
    words: list[Word], others: list[Interval], breaks: list[float], tasks: Sequence[Task]
) -> Iterator[tuple[list[Word], str | None, float | None]]:
    """Each turn's words, its task, and how long after the interviewer it began."""
    middles = [(other.start + other.end) / 2 for other in others]
    borders = sorted([*breaks, *(time for task in tasks for time in (task.start, task.end))])

    def place(word: Word) -> tuple[int, int]:
        middle = (word.start + word.end) / 2
        return bisect_left(middles, middle), bisect_left(borders, middle)

    answered = 0
    for (asked, _), group in groupby(words, key=place):
        turn = list(group)
        direct = asked > answered and bisect_left(breaks, middles[asked - 1]) == bisect_left(
            breaks, turn[0].start
        )
        latency = round(turn[0].start - others[asked - 1].end, 6) if direct else None
        yield turn, _task_at(turn[0], tasks), latency
        answered = asked
