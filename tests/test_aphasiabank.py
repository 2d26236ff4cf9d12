"""AphasiaBank's other layouts: the group after the site, blank groups, and a site's own codes."""

import pytest

from speechmarkers.corpora.diagnoses import combined
from speechmarkers.corpora.headers import header_of, participant_labels
from tests.builders import chat, find_recordings, touch


def write(folder, name, group="", aq="", age="60;", sex="male"):
    touch(folder, name)
    (folder / name).write_text(
        chat("*PAR: yes .", participant=f"PAR|{age}|{sex}|{group}||Participant||{aq}|")
    )


def labels_of(recording):
    return combined(participant_labels(header_of(recording.turns)), recording.labels)


@pytest.mark.parametrize(
    ("folder", "code", "aq", "expected"),
    [
        ("English/Protocol/Lake/Control", "", "98.6", ("control", "control", 98.6)),
        ("English/Protocol/Lake/Controls/year 2", "LK-C", "98.6", ("control", "control", 98.6)),
        ("Protocol/Lake/Control", "LK-C", "98.6", ("control", "control", 98.6)),
        ("English/Protocol/Lake", "HC", "98.6", ("control", "control", 98.6)),
        ("English/Control/Lake/bilingual", "", "8", ("control", "control", None)),
        ("English/Protocol/Lake/PWA", "", "61.5", ("aphasia", "aphasia", 61.5)),
        ("English/Protocol/Lake/PWA", "LK-A", "61.5", ("aphasia", "aphasia", 61.5)),
        ("English/Protocol/Lake/PWA", "Broca", "61.5", ("aphasia", "Broca", 61.5)),
        ("English/Protocol/Lake/PWA", "NotAphasicByWAB", "95", (None, "NotAphasicByWAB", 95)),
        ("English/Aphasia/Lake", "", "", ("aphasia", "aphasia", None)),
        ("English/Protocol/Lake", "", "61.5", (None, None, 61.5)),
        ("English/Protocol/Lake", "LK-A", "61.5", ("LK-A", None, 61.5)),
        ("English/Protocol/Lake/MCI", "MCI", "24", ("MCI", None, None)),
        ("clinic", "LK-A", "24", ("LK-A", None, None)),
    ],
)
def test_the_group_comes_from_the_folders_and_the_header(tmp_path, folder, code, aq, expected):
    write(tmp_path, f"{folder}/117-2.cha", code, aq)
    labels = labels_of(*find_recordings([tmp_path], human=True))
    assert (labels["group"], labels.get("subtype"), labels.get("aq")) == expected
    assert labels.keys() <= {"site", "visit", "age", "sex", "group", "group_code", "subtype", "aq"}


def test_a_control_and_a_patient_with_one_number_are_two_speakers_with_their_own_media(tmp_path):
    site = "English/Protocol/Lake"
    for name in ("Control/117-1", "Control/117-2", "PWA/117-2"):
        write(tmp_path, f"text/{site}/{name}.cha")
        touch(tmp_path, f"downloads/{site}/{name}.mp4")
    found = find_recordings([tmp_path])
    assert [one.speaker for one in found] == ["control-lake-117", "control-lake-117", "lake-117"]
    assert [one.path for one in found] == [
        one.turns.replace("/text/", "/downloads/").replace(".cha", ".mp4") for one in found
    ]
    (alone, _) = find_recordings([tmp_path / f"text/{site}/Control"], human=True)
    assert alone.speaker == "control-lake-117"


def test_namesakes_in_subfolders_are_two_people_only_if_their_headers_differ(tmp_path):
    for number, (age, sex) in enumerate([("60;06.", "male"), ("60;", "female"), ("71;", "male")]):
        write(tmp_path, f"English/Control/Lake/a/lake0{number}.cha")
        write(tmp_path, f"English/Control/Lake/b/lake0{number}.cha", age=age, sex=sex)
    speakers = [one.speaker for one in find_recordings([tmp_path], human=True)]
    assert speakers == ["lake00", "a-lake01", "a-lake02", "lake00", "b-lake01", "b-lake02"]
