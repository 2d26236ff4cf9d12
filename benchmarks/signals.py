"""Reading, writing and degrading 16 kHz mono sound, and sounds that hold no speech."""

from pathlib import Path

import av
import numpy as np
from scipy import ndimage, signal

RATE = 16_000
CODECS = {
    ".wav": "pcm_s16le",
    ".flac": "flac",
    ".mp3": "libmp3lame",
    ".ogg": "libopus",
    ".m4a": "aac",
    ".mp4": "aac",
}


def read(path):
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(str(path)) as container:
        frames = [part for frame in [*container.decode(audio=0), None] for part in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def write(path, samples, rate=RATE, codec=None, bit_rate=None, **options):
    """Takes one channel, or channels by samples, and resamples to `rate`."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    channels = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec or CODECS[path.suffix], rate=rate, layout=layout)
        if bit_rate:
            stream.bit_rate = bit_rate
        for at in range(0, channels.shape[1], RATE):
            frame = av.AudioFrame.from_ndarray(
                np.ascontiguousarray(channels[:, at : at + RATE]), "fltp", layout
            )
            frame.sample_rate, frame.pts = RATE, at
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def levels(samples):
    """dB in each 10 ms."""
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    return 10 * np.log10(frames.var(axis=1) + 1e-12)


def speech_level(samples):
    found = levels(samples)
    return np.percentile(found[found > found.max() - 35], 80)


def room_noise(samples, seconds, rng):
    """Noise with the spectrum and level of the recording's own quietest moments."""
    frequencies, _, power = signal.spectrogram(samples, RATE, "hann", 1024, 512)
    room = power[:, np.argsort(power.sum(axis=0))[: max(power.shape[1] // 25, 1)]].mean(axis=1)
    return _shaped(seconds, lambda hertz: np.interp(hertz, frequencies, room) * RATE / 2, rng)


def coloured_noise(seconds, slope, rng):
    """Of unit power. A slope of 0 is white, 1 pink, 2 brown."""
    noise = _shaped(seconds, lambda hertz: np.maximum(hertz, 50) ** -float(slope), rng)
    return noise / noise.std()


def _shaped(seconds, power_at, rng):
    size = round(seconds * RATE)
    spectrum = np.fft.rfft(rng.standard_normal(size)) * np.sqrt(power_at(np.fft.rfftfreq(size, 1 / RATE)))
    return np.fft.irfft(spectrum, size).astype(np.float32)


def slowed(samples, tempo):
    """Pitch is kept."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(tempo)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = RATE
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except EOFError:
            return np.concatenate(parts)


def muffled(samples, cutoff):
    """Weak upper formants and consonants."""
    return signal.sosfiltfilt(signal.butter(2, cutoff, fs=RATE, output="sos"), samples) + 0.01 * samples


def reverberant(samples, decay_seconds, rng):
    """The echo has as much energy as the direct sound, and falls by 60 dB in the time given."""
    times = np.arange(round(decay_seconds * RATE)) / RATE
    echo = rng.standard_normal(len(times)) * 10 ** (-3 * times / decay_seconds) * (times > 0.005)
    return samples + signal.fftconvolve(samples, echo / np.linalg.norm(echo))[: len(samples)]


def telephone(samples):
    """300 to 3400 Hz, in 8 bits of mu-law."""
    band = signal.sosfiltfilt(signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), samples)
    peak = np.abs(band).max()
    steps = np.round(127 * np.log1p(255 * np.abs(band) / peak) / np.log(256))
    return np.sign(band) * peak * (256 ** (steps / 127) - 1) / 255


def whispered(samples, rng):
    """Noise shaped by the speech's spectral envelope: the words without the voice."""
    _, _, spectrum = signal.stft(signal.lfilter([1, -0.9], 1, samples), nperseg=400, noverlap=320)
    cepstrum = np.fft.irfft(np.log(np.abs(spectrum) + 1e-9), axis=0)
    cepstrum[30:-29] = 0
    _, _, noise = signal.stft(rng.standard_normal(len(samples)), nperseg=400, noverlap=320)
    result = signal.istft(noise * np.exp(np.fft.rfft(cepstrum, axis=0).real), nperseg=400, noverlap=320)[1]
    return (0.2 * result / np.abs(result).max())[: len(samples)]


def hum(seconds, rng):
    times = np.arange(round(seconds * RATE)) / RATE
    mains = sum(np.sin(2 * np.pi * 50 * harmonic * times) / harmonic for harmonic in range(1, 12))
    return 0.02 * mains + 0.001 * coloured_noise(seconds, 1, rng)


def clatter(seconds, rng):
    """Knocks and rustles over a quiet room."""
    sound = 0.001 * coloured_noise(seconds, 1, rng)
    for start in rng.uniform(0, seconds - 1, round(seconds)):
        knock = coloured_noise(length := rng.uniform(0.03, 0.8), rng.uniform(0, 2), rng)
        knock *= rng.uniform(0.01, 0.2) * np.exp(-5 * np.arange(len(knock)) / (length * RATE))
        sound[round(start * RATE) :][: len(knock)] += knock
    return sound


def music(seconds, rng):
    """A melody with vibrato over plucked chords and a drum."""
    sound = np.zeros(round((seconds + 2) * RATE))
    scale = np.array([0, 2, 4, 5, 7, 9, 11, 12])

    def play(start, length, semitone, decay, vibrato):
        times = np.arange(round(length * RATE)) / RATE
        phase = 2 * np.pi * 220 * 2 ** (semitone / 12) * times + vibrato * np.sin(2 * np.pi * 5.5 * times)
        tone = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))
        envelope = np.minimum(np.minimum(times, length - times) / 0.02, 1) * np.exp(-decay * times)
        sound[round(start * RATE) :][: len(times)] += 0.05 * tone * envelope

    for beat, start in enumerate(np.arange(0, seconds, 0.4)):
        play(start, rng.choice([0.2, 0.4, 0.8]), rng.choice(scale), 0.5, 0.8)
        if beat % 4 == 0:
            for semitone in rng.choice(scale[:5]) + np.array([-12, -8, -5]):
                play(start, 1.6, semitone, 2, 0)
        sound[round(start * RATE) :][:800] += 0.05 * rng.standard_normal(800) * np.exp(-np.arange(800) / 200)
    return sound[: round(seconds * RATE)]


def slurred(samples, cutoff, rng):
    """Muffled articulation: formants that move late and not far, little above `cutoff`, and a quiet room."""
    _, _, spectrum = signal.stft(samples, nperseg=400, noverlap=320)
    cepstrum = np.fft.irfft(np.log(np.abs(spectrum) + 1e-7), axis=0)
    cepstrum[0] = cepstrum[25:-24] = 0
    shape = np.fft.rfft(cepstrum, axis=0).real
    usual = np.average(shape, axis=1, weights=np.abs(spectrum).sum(axis=0) + 1e-9)[:, None]
    lazy = usual + 0.6 * (ndimage.uniform_filter1d(shape, 13, axis=1) - usual)
    changed = spectrum * np.exp(lazy - shape)
    changed *= np.linalg.norm(spectrum, axis=0) / (np.linalg.norm(changed, axis=0) + 1e-12)
    sound = muffled(signal.istft(changed, nperseg=400, noverlap=320)[1][: len(samples)], cutoff)
    return sound + coloured_noise(len(sound) / RATE, 1, rng) * 10 ** ((speech_level(sound) - 30) / 20)
