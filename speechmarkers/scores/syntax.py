"""Word classes and sentences."""

from speechmarkers.scores.registry import Category, Impaired, ratio, score
from speechmarkers.scores.sample import Sample

SYNTAX = Category.SYNTAX


def _count(sample: Sample, tags: str) -> int:
    return sum(sample.tags[tag] for tag in tags.split())


@score(SYNTAX, "share", Impaired.EITHER, needs="tags")
def noun_ratio(sample: Sample) -> float:
    """How many words are nouns: many in telegraphic speech, few in empty speech.

    NOUN / words.
    """
    return ratio(sample.tags["NOUN"], len(sample.words))


@score(SYNTAX, "share", Impaired.LOWER, needs="tags")
def verb_ratio(sample: Sample) -> float:
    """How many words are main verbs.

    VERB / words.
    """
    return ratio(sample.tags["VERB"], len(sample.words))


@score(SYNTAX, "share", Impaired.LOWER, needs="tags")
def adjective_ratio(sample: Sample) -> float:
    """How many words are adjectives.

    ADJ / words.
    """
    return ratio(sample.tags["ADJ"], len(sample.words))


@score(SYNTAX, "probability", Impaired.LOWER, needs="grammar")
def grammar_acceptance(sample: Sample) -> float:
    """How grammatical the sentences are.

    Mean over sentences of a CoLA model's probability of "acceptable".
    """
    found = [
        line.reading.acceptability for line in sample.sentences if line.reading.acceptability is not None
    ]
    return ratio(sum(found), len(found))


@score(SYNTAX, "words", Impaired.LOWER)
def sentence_length(sample: Sample) -> float:
    """How long the sentences are.

    Words / sentences.
    """
    return ratio(len(sample.words), len(sample.sentences))


@score(SYNTAX, "ratio", Impaired.EITHER, needs="tags", in_paper=False)
def open_class_ratio(sample: Sample) -> float:
    """How many content words there are for each function word.

    (NOUN + PROPN + VERB + ADJ + ADV) / all other words but interjections, after `open_closed` in CLAN's EVAL.
    """
    content = _count(sample, "NOUN PROPN VERB ADJ ADV")
    return ratio(content, len(sample.words) - content - sample.tags["INTJ"], "no function word")


@score(SYNTAX, "ratio", Impaired.EITHER, needs="tags", in_paper=False)
def noun_verb_ratio(sample: Sample) -> float:
    """How many nouns there are for each main verb.

    (NOUN + PROPN) / VERB, after `noun_verb` in CLAN's EVAL.
    """
    return ratio(_count(sample, "NOUN PROPN"), sample.tags["VERB"], "no verb")


@score(SYNTAX, "per word", Impaired.LOWER, needs="tags", in_paper=False)
def idea_density(sample: Sample) -> float:
    """How many words assert or relate something.

    (VERB + ADJ + ADV + ADP + CCONJ + SCONJ) / words: `density` in CLAN's EVAL, without its adjusting rules.
    """
    return ratio(_count(sample, "VERB ADJ ADV ADP CCONJ SCONJ"), len(sample.words))
