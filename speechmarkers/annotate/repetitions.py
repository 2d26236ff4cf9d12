"""Words and phrases that are said again at once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise

from rapidfuzz.distance import Levenshtein

from speechmarkers.annotate.sentences import ends_sentence
from speechmarkers.languages import Language
from speechmarkers.records import Kind, Word

_SHORT_PHRASE, _LONGEST_PHRASE = 4, 15
"""In words. A phrase that is not short is compared as a whole, since some word of it is often misheard."""
_SAME_WORD = 0.6
"""From this likeness of their letters on, two words may be the recognisers' spellings of one."""
_REACH = 80
"""How many words beside the copies are searched for the rest of a sentence."""
_LONG_RUN = 8
"""So many copies of another word may be the same recurring utterance, which Whisper took for that word."""


def mark_repetitions(words: list[Word], language: Language) -> list[Word]:
    """Of a phrase said again within a sentence, the last copy is the words and the others are repetitions.

    A phrase that recurs by itself ("tan tan tan") is what the speaker has to say, and every copy is words.
    Its number of copies plays no part, so that worse stuttering never scores as more fluent.
    """
    result: list[Word] = []
    while (start := len(result)) < len(words):
        copies = _copies(words, start, language)
        if len(copies) == 1:
            result += copies[0]
            continue
        # Whisper's spelling and punctuation go with the last copy, wherever the alignment had put them.
        phrase = [
            next((word for word in reversed(column) if word.written), column[-1])
            for column in zip(*copies, strict=True)
        ]
        end = start + len(copies) * len(phrase)
        before = (words[at] for at in range(start - 1, -1, -1) if words[at].written)
        after = (words[at] for at in range(end, len(words)) if words[at].written)
        if _is_stumble(phrase, before, after, language):
            for copy in copies[:-1]:
                result += [replace(word, kind=Kind.REPETITION) for word in _respelt(copy, phrase)]
            result += _respelt(copies[-1], phrase)
        else:
            result += [word for copy in copies for word in _respelt(copy, phrase)]
    return result


def _respelt(copy: list[Word], phrase: list[Word]) -> list[Word]:
    """A copy with the phrase's spelling. In a long phrase, each word that Whisper wrote keeps its own."""
    return [
        replace(
            word,
            text=word.text if word.written and len(copy) > _SHORT_PHRASE else model.text,
            written=word.written or model.written,
            kind=model.kind,
        )
        for word, model in zip(copy, phrase, strict=True)
    ]


def _is_stumble(
    phrase: list[Word], before: Iterator[Word], after: Iterator[Word], language: Language
) -> bool:
    """Whether a repeated phrase is part of a sentence. The written words around it come nearest first."""
    if any(ends_sentence(word, following) for word, following in pairwise(phrase)):
        return False
    if any(_other_words(_rest_of_sentence(phrase[-1], islice(after, _REACH)), phrase, language)):
        return True
    if len(phrase) > _SHORT_PHRASE:
        return False
    if phrase[-1].text in language.leading and all(word.text in language.function_words for word in phrase):
        return True  # "And the, and the" is a sentence that was given up.
    # The end of a sentence may be repeated too: "I went to the shop shop shop".
    previous = next(before, None)
    if previous is None or not previous.written[-1].isalnum():
        return False
    return next(_other_words([previous, *islice(before, _REACH)], phrase, language), None) is previous


def _rest_of_sentence(last: Word, after: Iterator[Word]) -> Iterator[Word]:
    for word in after:
        if ends_sentence(last, word):
            return
        yield (last := word)


def _other_words(words: Iterable[Word], phrase: list[Word], language: Language) -> Iterator[Word]:
    """Those that say more than the phrase does. Whisper writes a recurring utterance in many ways."""
    runs = (list(run) for _, run in groupby(words, key=lambda word: word.text))
    for run, beyond in pairwise(chain(runs, [[]])):
        word = run[0]
        recurs_itself = len(run) >= _LONG_RUN and word.text not in language.function_words
        among_copies = len(phrase) == 1 and bool(beyond) and beyond[0].text == phrase[0].text
        is_copy = any(_may_be_one(word, own) for own in phrase)
        if not (is_copy or recurs_itself or among_copies or word.text in language.backchannels):
            yield word


def _may_be_one(word: Word, other: Word) -> bool:
    spelt = Levenshtein.normalized_similarity(word.text, other.text)
    return max(spelt, _likeness([word], [other])) >= _SAME_WORD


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
    if len(copies) < 3 or len(phrase) != len(copies[-1]) or not any(word.heard for word in phrase):
        return same(copies[-1], phrase)
    return same(copies[-1], phrase) or any(_likeness(copy, phrase) >= 0.7 for copy in copies[-20:])


def _likeness(*phrases: list[Word]) -> float:
    one, other = ("".join(word.heard.replace(" ", "") or word.text for word in own) for own in phrases)
    return Levenshtein.normalized_similarity(one, other)


def same(first: list[Word], second: list[Word]) -> bool:
    if len(first) != len(second):
        return False
    if len(first) > _SHORT_PHRASE:
        pairs = list(zip(first, second, strict=True))
        if all(word.written for word in first + second):
            return all(one.text == other.text for one, other in pairs)
        # A recurring phrase sounds much the same when it is out of step by a word.
        in_step = sum(_likeness([one], [other]) >= 0.5 for one, other in pairs) > len(pairs) / 2
        return in_step and _likeness(first, second) >= 0.8
    for one, other in zip(first, second, strict=True):
        # Only the acoustic model's spelling is in doubt.
        needed = 1 if one.written and other.written else _SAME_WORD if len(first) == 1 else 0.5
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
