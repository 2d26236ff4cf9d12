"""Who may read the files that we create."""

import base64
import io
import os
import re
import stat
import struct
import sys

import av
import numpy as np
import pytest

import speechmarkers
from benchmarks import signals
from speechmarkers import storage
from speechmarkers.records import RATE
from tests.builders import chat
from tests.report_runs import SPOKEN, html_of, spoken_run, text_of, typical, words_of, write_sound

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


def test_a_folder_with_a_default_acl_passes_it_on(tmp_path, stand_ins):
    # As `setfacl -m g:1234:rwx -m d:g:1234:rwx` leaves a folder of mode 705: kind, rights and id.
    nobody = 2**32 - 1
    entries = [(1, 7, nobody), (4, 0, nobody), (8, 7, 1234), (16, 7, nobody), (32, 5, nobody)]
    packed = [struct.pack("<HHI", *entry) for entry in entries]
    try:
        for kind in ("access", "default"):
            os.setxattr(tmp_path, f"system.posix_acl_{kind}", struct.pack("<I", 2) + b"".join(packed))
    except OSError:
        pytest.skip("needs a file system with ACLs")
    assert modes(*run_and_export(tmp_path, stand_ins)) == {(True, 0o770), (False, 0o660)}
    acl = os.getxattr(tmp_path / "new/run/scores.csv", "system.posix_acl_access")
    assert packed[1] in acl and packed[2] in acl


@pytest.mark.parametrize("mode", [0o400, 0o640, 0o644])
def test_a_file_keeps_its_mode_when_it_is_rewritten(tmp_path, mode):
    storage.write(str(file := tmp_path / "scores.csv"), "old")
    file.chmod(mode)
    storage.write(str(file), "new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)


def sound_in(page):
    copy = base64.b64decode(re.search(r'data:audio/webm;base64,([^"]*)', page)[1])
    with av.open(io.BytesIO(copy)) as container:
        frames = list(container.decode(audio=0))
    return np.hstack([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate


def heard_in(page):
    """For each of SPOKEN, whether it can be heard in the page's copy of the sound."""
    samples, rate = sound_in(page)
    return [
        np.abs(samples[round(start * rate) : round(end * rate)]).max() > 0.01 for *_, start, end, _ in SPOKEN
    ]


def test_an_embedded_copy_has_only_the_participants_speech_unless_asked(tmp_path):
    write_sound(tmp_path / "sound.wav")
    own = words_of("p000a", [("", "other", *SPOKEN[0][2:]), *SPOKEN[5:]])
    run = spoken_run(tmp_path / "run", typical(duration=6.0, voice="2"), words=own)
    speechmarkers.report(run, embed_audio=True)
    assert heard_in(html_of(run, "p000a")) == [False] * 5 + [True] * 3
    assert "Only this speaker's words can be heard" in text_of(run, "p000a")
    speechmarkers.report(run, embed_others=True)
    assert heard_in(html_of(run, "p000a")) == [True] * 8


def test_later_calls_keep_the_embedded_sound_of_the_participants_channel(tmp_path, stand_ins):
    time = np.arange(6 * RATE) / RATE
    tones = np.array([0.2 * np.sin(2 * np.pi * pitch * time) for pitch in (400, 1500)])
    signals.write(tmp_path / "a.wav", tones)
    run = speechmarkers.analyze(
        tmp_path / "a.wav", tmp_path / "run", config=stand_ins, channel=2, progress=False
    ).path
    speechmarkers.report(run, embed_audio=True)
    (tmp_path / "labels.csv").write_text("id,group\na,Broca\n")
    speechmarkers.rescore(run, labels=tmp_path / "labels.csv", progress=False)
    samples, rate = sound_in(html_of(run, "a"))
    spectrum = np.abs(np.fft.rfft(samples[: 4 * rate]))
    assert spectrum[4 * 1500] > 30 * spectrum[4 * 400]
