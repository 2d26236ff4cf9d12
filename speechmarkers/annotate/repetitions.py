"""Words and phrases that are said again at once."""

from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.normalise import plain
from speechmarkers.annotate.sentences import ends_sentence
from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word

LONGEST_REPETITION, _LONGEST_PHRASE = 4, 15
"""A longer phrase said again is words, also where Whisper wrote it only once."""
RECURRING = 5
"""Said this many times running, a phrase is no stumble but what the speaker has to say: all words."""


def mark_repetitions(words: list[Word], language: Language) -> list[Word]:
    """Of a phrase said again at once, the last copy is the words and those before it the repetition."""
    result: list[Word] = []
    while len(result) < len(words):
        copies = _copies(words, len(result), language)
        if len(copies) == 1:
            result += copies[0]
            continue
        is_stumble = len(copies) < RECURRING and len(copies[0]) <= LONGEST_REPETITION
        # Whisper's spelling and punctuation go with the last copy, wherever the alignment had put them.
        models = [
            next((word for word in reversed(column) if word.written), column[-1])
            for column in zip(*copies, strict=True)
        ]
        for index, copy in enumerate(copies):
            stays = index == len(copies) - 1 or not is_stumble
            for word, model in zip(copy, models, strict=True):
                written = model.written if stays and is_stumble else word.written or model.written
                kind = model.kind if stays else Kind.REPETITION
                result.append(
                    replace(
                        word,
                        text=plain(written) if len(copy) > LONGEST_REPETITION else model.text,
                        written=written,
                        kind=kind,
                    )
                )
    return result


def _copies(words: list[Word], at: int, language: Language) -> list[list[Word]]:
    """The phrase that starts here and its copies; just the word where there are none."""
    for size in range(1, _LONGEST_PHRASE + 1):
        copies = [words[at : at + size]]
        while _follows(copies, following := words[at + size * len(copies) : at + size * (len(copies) + 1)]):
            copies.append(following)
        if len(copies) == 2 and _meant(copies, words[at - 1] if at else None, language):
            continue
        if len(copies) > 1 and all(
            any(word.written for word in column) for column in zip(*copies, strict=True)
        ):
            return copies
    return [[words[at]]]


def _follows(copies: list[list[Word]], phrase: list[Word]) -> bool:
    """Once a phrase recurs, both models spell it in many ways, so any of the recent ones will do."""
    if len(copies) < 3 or len(phrase) != len(copies[-1]):
        return same(copies[-1], phrase)
    return same(copies[-1], phrase) or any(_likeness(copy, phrase) >= 0.7 for copy in copies[-20:])


def _likeness(*phrases: list[Word]) -> float:
    one, other = ("".join(word.heard.replace(" ", "") or word.text for word in own) for own in phrases)
    return Levenshtein.normalized_similarity(one, other)


def same(first: list[Word], second: list[Word]) -> bool:
    if len(first) != len(second):
        return False
    if len(first) > LONGEST_REPETITION:
        pairs = list(zip(first, second, strict=True))
        if all(word.written for word in first + second):
            return all(one.text == other.text for one, other in pairs)
        # A recurring phrase sounds much the same when it is out of step by a word.
        in_step = sum(_likeness([one], [other]) >= 0.5 for one, other in pairs) > len(pairs) / 2
        return in_step and _likeness(first, second) >= 0.8
    for one, other in zip(first, second, strict=True):
        # Only the acoustic model's spelling is in doubt.
        needed = 1 if one.written and other.written else 0.6 if len(first) == 1 else 0.5
        spellings = {other.text} if needed == 1 else {other.text, other.heard.strip()}
        if all(Levenshtein.normalized_similarity(one.text, spelling) < needed for spelling in spellings):
            return False
    return True


def _meant(copies: list[list[Word]], before: Word | None, language: Language) -> bool:
    """Whether grammar explains the double: "he had had", "I saw it. It was", "twenty twenty"."""
    first, second = copies
    if not all(word.written for word in first + second):
        return False
    opens = before is None or ends_sentence(before, first[0])
    fluent = second[0].start - first[-1].end <= 0.3 or first[-1].written.endswith(",")
    doubled = len(first) == 1 and first[0].text in language.doubles and fluent
    return not opens and (doubled or ends_sentence(first[-1], second[0]))
