"""Abbreviations are read by their case and context, and a sentence keeps its full stop."""

import pytest

from speechmarkers.annotate.normalise import written_words
from speechmarkers.languages import DUTCH, ENGLISH
from tests.builders import aligned, sample


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I was diagnosed with MS. It was hard.", "I was diagnosed with MS. It was hard."),
        ("My ST ordered an MR scan.", "My ST ordered an MR scan."),
        ("It took 20 ms. Then it stopped.", "It took twenty ms. Then it stopped."),
        ("Ms. Lee met Mr. and Mrs. Day.", "Miz Lee met Mister and Missus Day."),
        ("We live on Main St.", "We live on Main Street."),
        ("Main St. is long.", "Main Street is long."),
        ("It is on Main St. Bob lives there.", "It is on Main Street. Bob lives there."),
        ("On 5th St., near Oak Ave. We left.", "On fifth Street, near Oak Avenue. We left."),
        ("Is it on Main St.?", "Is it on Main Street?"),
        ("In St. Louis I saw Mount St. Helens.", "In Saint Louis I saw Mount Saint Helens."),
        ("Visit St. Stephen's.", "Visit Saint Stephen's."),
        ("On Monday Dr. Lee came.", "On Monday Doctor Lee came."),
        ("I saw the Dr. He was kind.", "I saw the Doctor. He was kind."),
        ("We live on Lakeside Dr. It is quiet.", "We live on Lakeside Drive. It is quiet."),
        ("I moved to the U.S. It was cold.", "I moved to the U S. It was cold."),
        ("The U.S. Army is in the U.S.", "The U S Army is in the U S."),
        ("At 5 p.m. we ate. At 6 p.m. We left.", "At five p m we ate. At six p m. We left."),
        ("She has a Ph.D. in law.", "She has a Ph D in law."),
        ("John F. Kennedy took vitamin D. Bob did not.", "John F Kennedy took vitamin D. Bob did not."),
        ("Cats vs. Dogs, etc. That is all.", "Cats versus Dogs, et cetera. That is all."),
        ("St- st- stop and dr drink.", "St- st- stop and dr drink."),
        ("mr day of st louis is on main st", "mister day of saint louis is on main street"),
        ("MR DAY HAS MS", "Mister DAY HAS MS"),
    ],
)
def test_english(text, expected):
    assert " ".join(written_words(text, ENGLISH)) == expected


def test_dutch():
    spoken = written_words("Dhr. Bos heeft MS. Hij ziet dr. Smit in St. Anna.", DUTCH)
    assert " ".join(spoken) == "De heer Bos heeft MS. Hij ziet dokter Smit in Sint Anna."


def test_the_sentences_stay_apart():
    found = aligned("I was diagnosed with MS. It was hard.", "i was diagnosed with ms it was hard")
    texts = [line.sentence.text for line in sample(found.words).lines]
    assert texts == ["I was diagnosed with MS.", "It was hard."]
