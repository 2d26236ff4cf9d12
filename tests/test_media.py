"""Files that players play in full, though their headers or timestamps are odd."""

import av
import numpy as np
import pytest

from benchmarks import signals
from speechmarkers import audio, decoding
from speechmarkers.config import load_config
from speechmarkers.errors import BadRecording
from speechmarkers.pipeline.routes import stages
from speechmarkers.pipeline.stages import Context
from speechmarkers.records import RATE, Transcript
from tests.test_audio import DAMAGE, SPEECH, heard, write_video


def write_tracks(path, tracks, codec="aac", rate=RATE):
    """Each track is a list of parts: a start in seconds, and mono samples or channels by samples."""
    with av.open(str(path), "w") as container:
        layouts = ["mono" if track[0][1].ndim == 1 else "stereo" for track in tracks]
        streams = [container.add_stream(codec, rate=rate, layout=layout) for layout in layouts]
        for stream, layout, parts in zip(streams, layouts, tracks, strict=True):
            packets, done = [], 0
            for _, samples in parts:
                frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples).astype(np.float32), "fltp", layout)
                frame.sample_rate, frame.pts = RATE, done
                done += frame.samples
                packets += stream.encode(frame)
            packets += stream.encode(None)
            # The encoder counts samples, so the jumps are put into its packets.
            starts = np.cumsum([0, *(samples.shape[-1] / RATE for _, samples in parts[:-1])])
            for packet in packets:
                part = max(np.searchsorted(starts, float(packet.pts * packet.time_base), "right") - 1, 0)
                packet.pts = packet.dts = packet.pts + round(
                    (parts[part][0] - starts[part]) / packet.time_base
                )
            container.mux(packets)
    return path


def likeness(found, expected):
    """The correlation of two sounds' envelopes, which a codec's delay hardly changes."""
    levels = [np.maximum(signals.levels(one / one.std()), -30) for one in (found, expected)]
    size = min(map(len, levels))
    return max(np.corrcoef(levels[0][lag:size], levels[1][: size - lag])[0, 1] for lag in range(12))


@pytest.mark.parametrize("share", [0, 0.5, 0.98])
@pytest.mark.parametrize("kind", ["wav", "rf64", "aiff"])
def test_sound_past_a_stale_header_is_read(tmp_path, kind, share):
    path = tmp_path / ("a.aiff" if kind == "aiff" else "a.wav")
    options = {"rf64": {"rf64": "always"}, "aiff": {"codec": "pcm_s16be"}, "wav": {}}[kind]
    early = signals.write(path, SPEECH[: max(round(share * len(SPEECH)), 1)], **options).read_bytes()
    whole = signals.write(path, SPEECH, **options).read_bytes()
    expected, header = heard(path), len(whole) - 2 * len(SPEECH)
    path.write_bytes(early[:header] + whole[header:])
    np.testing.assert_array_equal(heard(path), expected)


@pytest.mark.parametrize("tail", [b"LIST\x00\x40\x00\x00" + b"x" * 0x4000, b"ID3\x03" + b"x" * 0x4000])
def test_tags_after_a_wavs_sound_are_not_read_as_sound(tmp_path, tail):
    path = signals.write(tmp_path / "a.wav", SPEECH)
    path.write_bytes(path.read_bytes() + tail)
    assert len(heard(path)) == len(SPEECH)


def test_wav_files_joined_as_bytes_are_refused(tmp_path):
    path = signals.write(tmp_path / "a.wav", SPEECH)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(BadRecording, match="several WAV files"):
        heard(path)


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".webm", "libopus"), (".ogg", "libopus"), (".mp4", "aac"), (".ts", "aac")]
)
def test_a_gap_in_the_timestamps_keeps_the_clock(tmp_path, suffix, codec):
    before, after = np.split(SPEECH, 2)
    path = write_tracks(tmp_path / f"a{suffix}", [[(0, before), (5.6, after)]], codec, 48000)
    found, [gap] = heard(path), audio.survey(str(path)).gaps
    assert len(found) / RATE == pytest.approx(10.6, abs=0.1)
    assert gap.seconds == pytest.approx(0.6, abs=0.03)
    assert likeness(found[round(6.6 * RATE) :], after[RATE:]) > 0.9


@pytest.mark.parametrize(("stage", "settings"), [("scores", {}), ("text", {"transcriber": "clean"})])
def test_a_gap_gets_a_warning(tmp_path, stage, settings):
    before, after = np.split(SPEECH, 2)
    path = write_tracks(tmp_path / "a.webm", [[(0, before), (5.6, after)]], "libopus", 48000)
    config = load_config(**settings)
    analyse = stages(config)[stage].load(Context(config, {}, ""))
    analysis = analyse(audio.survey(str(path)), [], Transcript([]))
    assert analysis.quality.warning.startswith("The file lacks 0.6 s of sound at 5.0 s.")


def test_many_small_gaps_add_up(tmp_path):
    parts = [(1.1 * at, part) for at, part in enumerate(np.split(SPEECH, 10))]
    path = write_tracks(tmp_path / "a.webm", [parts], "libopus", 48000)
    assert audio.survey(str(path)).seconds == pytest.approx(10.9, abs=0.05)


@pytest.mark.parametrize("tags", [{}, {"id3v2_version": "0", "write_xing": "0"}], ids=["tagged", "bare"])
@pytest.mark.parametrize(("rate", "channels"), [(48000, 1), (44100, 2), (22050, 2)])
def test_the_rate_and_channels_may_change(tmp_path, rate, channels, tags):
    before, after = np.split(SPEECH, 2)
    first = signals.write(tmp_path / "1.mp3", before, 44100, **tags)
    second = signals.write(tmp_path / "2.mp3", [after] * channels, rate, **tags)
    (path := tmp_path / "a.mp3").write_bytes(first.read_bytes() + second.read_bytes())
    found = heard(path)
    assert len(found) / RATE == pytest.approx(10.1, abs=0.12)
    assert likeness(found[-len(after) - RATE // 10 :], after) > 0.9


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", [".webm", ".mka"])
def test_damaged_matroska_is_refused_or_keeps_its_length(tmp_path, suffix, damage):
    path = signals.write(tmp_path / f"a{suffix}", SPEECH, 48000, "libopus", cluster_time_limit="500")
    data = path.read_bytes()
    path.write_bytes(DAMAGE[damage](data, len(data) // 2, len(data) // 10))
    contents = decoding.Contents()
    try:
        size = sum(block.shape[1] for block in decoding.decode(str(path), contents))
    except BadRecording as error:
        assert "damaged" in str(error)
    else:
        assert contents.gaps and size / RATE == pytest.approx(10, abs=0.1)


def test_the_channels_of_all_tracks_are_on_one_clock(tmp_path):
    tracks = [[(0, np.stack([SPEECH, SPEECH]))], [(3, SPEECH[: 4 * RATE])]]
    path = write_tracks(tmp_path / "a.mkv", tracks, "pcm_s16le")
    contents = decoding.Contents()
    found = np.hstack(list(decoding.decode(str(path), contents)))
    assert contents.tracks == [0, 0, 1]
    np.testing.assert_allclose(found, [SPEECH, SPEECH, np.pad(SPEECH[: 4 * RATE], 3 * RATE)], atol=1e-3)


def cut(path, **options):
    data = signals.write(path, SPEECH, 48000, **options).read_bytes()
    path.write_bytes(data[: len(data) // 2])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.wav", lambda path: path.write_bytes(b""), "empty"),
        ("a.wav", lambda path: path.write_text("file,speaker\n"), "not an audio"),
        ("a.mp4", write_video, "no audio track"),
        ("a.wav", cut, "cut short"),
        ("a.ogg", cut, "cut short"),
        ("a.m4a", lambda path: cut(path, movflags="faststart"), "cut short"),
        ("a.wav", lambda path: signals.write(path, np.tile(SPEECH, 2)), "longer than"),
        ("a.wav", lambda path: signals.write(path, SPEECH), "channel 2 was asked for"),
    ],
)
def test_the_header_gives_the_cause_that_decoding_does(tmp_path, monkeypatch, name, make, cause):
    monkeypatch.setattr(decoding, "MAX_HOURS", 15 / 3600)
    make(tmp_path / name)
    causes = []
    for check in (decoding.check_header, audio.survey):
        with pytest.raises(BadRecording, match=cause) as raised:
            check(str(tmp_path / name), 2)
        causes.append(str(raised.value))
    assert causes[0] == causes[1]
