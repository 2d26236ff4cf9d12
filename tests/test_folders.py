"""Nothing in a folder that may be a recording is passed over in silence."""

import errno
import os

import pytest

from speechmarkers.errors import UsageError
from tests.builders import listed, touch


def test_camera_and_recorder_formats_are_found_and_unknown_ones_listed(tmp_path):
    touch(tmp_path, "p1.wav", "p2.MTS", "p3.wmv", "p4.caf", "p5.mpeg", "p6.ds2", "p7", "more.zip")
    touch(tmp_path, "notes.docx", "sheet.xlsx", "cat.JPG", "README", "run/store/index.json", "run/store/a/b")
    listing = listed([tmp_path])
    assert [one.id for one in listing.recordings] == ["p1", "p2", "p3", "p4", "p5"]
    assert list(listing.skipped) == [str(tmp_path / name) for name in ("more.zip", "p6.ds2", "p7")]


def test_a_file_of_an_unknown_kind_is_analysed_when_it_is_named(tmp_path):
    touch(tmp_path, "in/p1.wav", "in/p2.ds2", "only/p3.ds2")
    listing = listed([tmp_path / "in", tmp_path / "in/p2.ds2"])
    assert ([one.id for one in listing.recordings], listing.skipped) == (["p1", "p2"], {})
    with pytest.raises(UsageError, match=r"p3\.ds2 is not known as audio or video"):
        listed([tmp_path / "only"])


def test_an_unreadable_subfolder_is_skipped_and_listed(tmp_path, monkeypatch):
    touch(tmp_path, "a.wav", "lost+found/x.wav", "more/b.wav")
    scandir = os.scandir

    def refusing(folder):
        if str(folder).endswith("lost+found"):
            raise PermissionError(errno.EACCES, "Permission denied", folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    listing = listed([tmp_path])
    assert [one.id for one in listing.recordings] == ["a", "more/b"]
    assert listing.skipped == {f"{tmp_path}/lost+found": "a folder that can't be read (Permission denied)"}
    with pytest.raises(UsageError, match="Permission denied"):
        listed([tmp_path / "lost+found"])
