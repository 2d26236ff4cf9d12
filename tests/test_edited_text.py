"""A person's text that differs from the recording, and corrected lines that were split or joined."""

from dataclasses import replace

import pytest

from speechmarkers.annotate.scripted import place_script, place_text
from speechmarkers.corpora.chat import read_chat
from speechmarkers.errors import BadRecording
from speechmarkers.languages import ENGLISH
from speechmarkers.records import Kind
from speechmarkers.scores.quality import assess
from tests.builders import aligned, chat, hearing, marked, sample
from tests.test_scores import CONFIG

PIECES = [
    "my sister came on sunday",
    "she brought a chocolate cake",
    "we ate it all outside",
    "then it began to rain",
]
SPEECH = " 0.6 ".join(PIECES)


def with_text(text, heard):
    evidence = hearing(heard)
    return place_text(text, evidence.sound.activity, evidence.emissions, None, ENGLISH, False)


@pytest.mark.parametrize("skipped", range(4))
@pytest.mark.parametrize("rounds", [1, 12])
def test_a_sentence_that_was_not_read_is_left_out_with_a_warning(skipped, rounds):
    read = PIECES * (rounds - 1) + PIECES[:skipped] + PIECES[skipped + 1 :]
    found = with_text(". ".join(PIECES * rounds), " 0.6 ".join(read) + " 3")
    assert (marked(found), found.unsaid) == (" ".join(read), 5)
    quality = assess(None, [found], sample(found.words), 0, CONFIG)
    assert quality.words_dropped == 5
    assert quality.warning.startswith("The text and the audio differ: 5 words")


@pytest.mark.parametrize("unclear", ["~1.2", "sh~0.4 bo~0.4 ke~0.4"])
def test_words_that_only_the_transcriber_could_make_out_stay(unclear):
    found = with_text(". ".join(PIECES), SPEECH.replace(PIECES[1], unclear))
    assert [word.text for word in found.words if word.kind is Kind.WORD] == " ".join(PIECES).split()
    assert found.unsaid == 0


def test_a_reader_may_give_up_early_but_another_recordings_text_is_refused():
    assert marked(with_text(". ".join(PIECES), PIECES[0])) == PIECES[0]
    with pytest.raises(BadRecording, match="its text has 20 words"):
        with_text(". ".join(PIECES), "good morning doctor")


def corrected(lines, speech=SPEECH):
    """Each line is a speaker, a text, and the first and last word that its bullet spans, if it has one."""
    evidence, said = hearing(speech), aligned(" ".join(PIECES), speech).words
    body = [
        f"*{speaker}: {text} ."
        + (f" •{said[span[0]].start * 1000:.0f}_{said[span[1]].end * 1000:.0f}•" if span else "")
        for speaker, text, span in lines
    ]
    script = replace(read_chat(chat("\n".join(body)), ENGLISH), exact=True)
    return said, place_script(script, "PAR", evidence.sound.activity, evidence.emissions, ENGLISH, False)


@pytest.mark.parametrize("bulleted", range(4))
def test_the_pieces_of_a_split_line_are_aligned_within_its_span(bulleted):
    said, found = corrected(
        [("PAR", text, (0, 19) if at == bulleted else None) for at, text in enumerate(PIECES)]
    )
    assert [marked(one) for one in found] == PIECES
    assert [word.start for one in found for word in one.words] == [word.start for word in said]


@pytest.mark.parametrize("span", [(0, 4), (5, 9), (15, 19)])
def test_joined_lines_with_only_one_bullet_left_keep_all_their_words(span):
    said, [found] = corrected([("PAR", " ".join(PIECES), span)])
    assert [(word.text, word.start) for word in found.words] == [(word.text, word.start) for word in said]


def test_a_piece_that_is_given_to_the_interviewer_takes_its_time_with_it():
    lines = [("PAR", PIECES[0], None), ("INV", PIECES[1], None), ("PAR", " ".join(PIECES[2:]), (0, 19))]
    said, (first, question, last) = corrected(lines)
    assert (marked(first), marked(last)) == (PIECES[0], " ".join(PIECES[2:]))
    [time] = question.others
    assert (time.start, time.end) == pytest.approx((said[5].start, said[9].end), abs=0.05)


def test_a_bullet_that_was_narrowed_with_its_words_stays_narrow():
    _, [found] = corrected([("PAR", PIECES[1], (5, 9))])
    assert marked(found) == PIECES[1]
