"""Who may read the files that we create."""

import os
import stat
import sys

import pytest

import speechmarkers
from speechmarkers import storage
from tests.builders import chat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX modes")


@pytest.fixture(autouse=True)
def open_umask():
    earlier = os.umask(0)
    yield
    os.umask(earlier)


def modes(*folders):
    paths = [path for folder in folders for path in [folder, *folder.rglob("*")]]
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}


def run_and_export(folder, config):
    (folder / "a.cha").write_text(chat("*PAR: the cat sat ."))
    speechmarkers.analyze(folder / "a.cha", folder / "new/run", config=config, progress=False)
    speechmarkers.export(folder / "new/run", out=folder / "shared")
    return folder / "new", folder / "shared"


def test_runs_exports_and_reports_are_their_owners_alone(tmp_path, stand_ins):
    tmp_path.chmod(0o775)
    assert modes(*run_and_export(tmp_path, stand_ins)) == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize(("folder", "inside", "file"), [(0o2775, 0o2770, 0o660), (0o2750, 0o2750, 0o640)])
def test_a_folder_set_up_for_a_group_passes_its_rights_on(tmp_path, stand_ins, folder, inside, file):
    tmp_path.chmod(folder)
    assert modes(*run_and_export(tmp_path, stand_ins)) == {(True, inside), (False, file)}


@pytest.mark.parametrize("mode", [0o400, 0o640, 0o644])
def test_a_file_keeps_its_mode_when_it_is_rewritten(tmp_path, mode):
    storage.write(str(file := tmp_path / "scores.csv"), "old")
    file.chmod(mode)
    storage.write(str(file), "new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)
