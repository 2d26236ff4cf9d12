"""Corrections, moves and `erase` for a run on a real S3 server."""

import os
from pathlib import Path

import pytest
from s3fs import S3File

from speechmarkers import StorageDown, storage
from speechmarkers.finished import Finished
from tests.builders import noise
from tests.studies import command, mentions, succeeds


@pytest.fixture
def study(s3, clinic):
    """The clinic's project, copied to the bucket after its first analysis."""
    for file in (file for file in Path().rglob("*") if file.is_file()):
        storage.write(f"s3://study/{clinic.parent.name}/{file}", file.read_bytes())
    return f"s3://study/{clinic.parent.name}"


def edit(file, old, new):
    storage.write(file, storage.read_text(file).replace(old, new))


def rows(study):
    return Finished(f"{study}/run").table("recordings").to_pandas().set_index("id")


def uploads(s3, prefix):
    return s3.client.call_s3("list_multipart_uploads", Bucket="study", Prefix=prefix).get("Uploads", [])


def test_a_study_that_moved_to_s3_is_corrected_and_erased_there(study, s3):
    assert "Nothing had to be redone" in succeeds(f"analyze {study}/in --out {study}/run")
    assert rows(study).speaker.to_dict() == {"visit-ann": "Annika01", "visit-bob": "Bob"}
    for out in ("run/export", "in"):
        succeeds(f"export {study}/run --out {study}/{out}")
    edit(f"{study}/in/visit-ann.cha", "walrus", "seal")
    succeeds(f"rescore {study}/run")
    assert "seal" in rows(study).clean_text["visit-ann"] and len(rows(study)) == 2
    edit(f"{study}/run/export/visit-ann.cha", "walrus", "otter")
    assert "both correct visit-ann" in command(f"rescore {study}/run")[1]
    succeeds(f"rescore {study}/run --use-correction {study}/run/export/visit-ann.cha")
    assert "otter" in rows(study).clean_text["visit-ann"]

    prefix = study.removeprefix("s3://study/")
    s3.client.call_s3("create_multipart_upload", Bucket="study", Key=f"{prefix}/run/words.parquet")
    for _ in range(2):
        status, printed = command(f"erase {study}/run --speaker annika-1")
        assert status == 1 and f"Left: {study}/in/visit-ann.cha" in printed
    storage.remove([f"{study}/in/visit-ann.cha", f"{study}/run/store/index.json"])
    succeeds(f"erase {study}/run --speaker annika-1")
    succeeds(f"analyze {study}/in --out {study}/run")
    for file in storage.listing(f"{study}/run", deep=True):
        storage.write(f"fetched/{file.removeprefix(study)}", storage.read(file))
    assert not mentions("fetched", "annika", "walrus", "seal", "otter", "visit-ann", "first.cha")
    assert list(rows(study).index) == ["visit-bob"] and not uploads(s3, prefix)


def test_the_users_objects_are_not_overwritten(study, stand_ins):
    for name in ("scores.csv", "report/index.html", "store/stock.txt"):
        storage.write(file := f"{study}/mine-{name[:3]}/{name}", "mine")
        assert command(f"analyze {study}/in --out {study}/mine-{name[:3]} --config {stand_ins}")[0] == 2
        assert list(storage.listing(f"{study}/mine-{name[:3]}", deep=True)) == [file]


def test_a_call_with_nothing_to_do_makes_as_many_requests_for_many_recordings_as_for_few(study, monkeypatch):
    asked, ask, counts = [], storage._ask, []
    monkeypatch.setattr(storage, "_ask", lambda place, request: asked.append(place) or ask(place, request))
    for numbers in (range(2), range(2, 12)):
        for number in numbers:
            storage.write(f"{study}/in/{number}.wav", noise(Path(f"{number}.wav"), 2).read_bytes())
        succeeds(f"analyze {study}/in --out {study}/run")
        succeeds(f"export {study}/run")
        asked.clear()
        assert "Nothing had to be redone" in succeeds(f"rescore {study}/run")
        counts.append(len(asked))
    assert counts[0] == counts[1]


def test_a_failed_multipart_upload_is_aborted(s3, monkeypatch):
    def fail(_):
        raise OSError("the connection broke")

    monkeypatch.setenv("SPEECHMARKERS_S3_PATIENCE", "0")
    monkeypatch.setattr(S3File, "commit", fail)
    with pytest.raises(StorageDown):
        storage.write("s3://study/large/file", os.urandom(40 * 2**20))
    assert not uploads(s3, "large/") and not storage.stat("s3://study/large/file")
