import tracemalloc
import wave

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import signals
from speechmarkers import audio, decoding
from speechmarkers.errors import BadRecording
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.records import RATE

SPEECH = signals.read(SAMPLE)[: 10 * RATE]


def heard(path, channel=None):
    return np.concatenate([span.samples for span in audio.spans(str(path), audio.survey(str(path), channel))])


def write_video(path, samples=None, delay=0):
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", rate=1, width=32, height=32)
        sound = None if samples is None else container.add_stream("aac", rate=RATE, layout="mono")
        for _ in range(12):
            container.mux(video.encode(av.VideoFrame(32, 32, "yuv420p")))
        container.mux(video.encode(None))
        if sound:
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, delay * RATE
            container.mux([*sound.encode(frame), *sound.encode(None)])
    return path


@pytest.mark.parametrize(
    ("suffix", "rate", "channels"),
    [
        (".wav", 8000, 1),
        (".wav", 96000, 6),
        (".flac", 44100, 2),
        (".mp3", 22050, 2),
        (".m4a", 44100, 1),
        (".ogg", 48000, 2),
        (".mp4", 48000, 2),
    ],
)
def test_every_format_gives_the_same_sound_on_the_same_clock(tmp_path, suffix, rate, channels):
    found = heard(signals.write(tmp_path / f"a: [é]{suffix}", [SPEECH] * channels, rate))
    assert len(found) == pytest.approx(len(SPEECH), abs=RATE / 20)
    assert np.corrcoef(found[: len(SPEECH)], SPEECH)[0, 1] > 0.9


def test_a_video_whose_sound_starts_late_keeps_its_clock(tmp_path):
    found = heard(write_video(tmp_path / "a.mp4", SPEECH, delay=2))
    assert np.corrcoef(found[2 * RATE :][: len(SPEECH)], SPEECH)[0, 1] > 0.95


@pytest.mark.parametrize(
    "channels", [[1, -1], [0, 1], [1, 1], [10**-1.5]], ids=["inverted", "dead", "both", "quiet"]
)
def test_channels_and_level_make_no_difference(tmp_path, channels):
    mono = heard(signals.write(tmp_path / "mono.wav", SPEECH, codec="pcm_f32le"))
    found = heard(signals.write(tmp_path / "a.wav", np.outer(channels, SPEECH), codec="pcm_f32le"))
    np.testing.assert_allclose(found, mono, atol=1e-5)


def test_a_channel_can_be_picked(tmp_path):
    path = signals.write(tmp_path / "a.wav", [SPEECH[::-1], SPEECH])
    assert np.corrcoef(heard(path, 2), SPEECH)[0, 1] > 0.999
    with pytest.raises(BadRecording, match="channel 3 was asked for, but it has only 2"):
        heard(path, 3)


def test_clipping_is_measured(tmp_path):
    assert audio.survey(str(signals.write(tmp_path / "a.wav", SPEECH))).clipping == 0
    assert audio.survey(str(signals.write(tmp_path / "a.wav", np.clip(SPEECH * 20, -1, 1)))).clipping > 0.2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(b""), "the file is empty"),
        (lambda path: path.write_text("file,speaker\n"), "not an audio or video file"),
        (write_video, "no audio track"),
    ],
)
def test_a_file_without_sound_says_why(tmp_path, make, cause):
    make(tmp_path / "a.mp4")
    with pytest.raises(BadRecording, match=cause):
        audio.survey(str(tmp_path / "a.mp4"))


DAMAGE = {
    "cut": lambda data, half, some: data[:half],
    "zeroed": lambda data, half, some: data[:half] + bytes(some) + data[half + some :],
    "garbled to the end": lambda data, half, some: data[:half] + np.random.default_rng(0).bytes(half),
    "part missing": lambda data, half, some: data[:half] + data[half + some :],
}


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [(suffix, damage) for suffix in (".mp3", ".flac", ".ogg", ".m4a") for damage in DAMAGE]
    + [(".wav", "cut")],
)
def test_damage_never_gives_a_shorter_recording(tmp_path, suffix, damage):
    path = signals.write(tmp_path / f"a{suffix}", SPEECH, 48000)
    data = path.read_bytes()
    path.write_bytes(DAMAGE[damage](data, len(data) // 2, len(data) // 10))
    with pytest.raises(BadRecording, match="damaged"):
        audio.survey(str(path))


def test_an_mp3_of_unstated_length_with_a_tag_is_not_damaged(tmp_path):
    path = tmp_path / "a.mp3"
    with av.open(str(path), "w", options={"write_xing": "0"}) as container:
        variable = {"global_quality": "472", "flags": "+qscale"}
        stream = container.add_stream("libmp3lame", rate=44100, layout="mono", options=variable)
        frame = av.AudioFrame.from_ndarray(np.pad(SPEECH, (4 * RATE, 0))[None], "fltp", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    path.write_bytes(path.read_bytes() + b"TAG" + bytes(125))
    assert audio.survey(str(path)).seconds == pytest.approx(14, abs=0.1)


def test_a_recording_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_HOURS", 5 / 3600)
    with pytest.raises(BadRecording, match="longer than the limit"):
        audio.survey(str(signals.write(tmp_path / "a.wav", SPEECH)))


def test_an_hour_is_never_whole_in_memory(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 1, RATE, 0, "NONE", ""))
        for _ in range(360):
            file.writeframes((SPEECH * 100 + 128).astype(np.uint8).tobytes())
    tracemalloc.start()
    try:
        plan = audio.survey(str(tmp_path / "a.wav"))
        size = sum(len(span.samples) for span in audio.spans(str(tmp_path / "a.wav"), plan))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size == 3600 * RATE
    assert peak < 4 * size / 2


@given(st.integers(1, 200_000), st.floats(0, 0.99), st.integers(0, 2**32))
def test_spans_cover_the_recording_and_none_is_too_long(frames, lead, seed):
    spans = audio.cut_spans(np.random.default_rng(seed).random(frames), int(lead * frames))
    assert [start for start, _ in spans] == [0, *(end for _, end in spans[:-1])]
    assert spans[-1][1] == frames
    assert all(0 < end - start <= audio.SPAN for start, end in spans)


def test_a_span_ends_in_a_silence():
    power = np.ones(50_000)
    power[26_000:26_100] = 1e-6
    assert 26_000 < audio.cut_spans(power)[0][1] < 26_100
