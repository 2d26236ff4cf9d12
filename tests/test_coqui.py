"""kNN-VC and XTTSv2 through coqui-tts's real classes, small and with random weights."""

import string
from types import SimpleNamespace

import pytest
import torch
from tokenizers import Tokenizer, models

import speechmarkers
from benchmarks import signals
from benchmarks.signals import RATE
from speechmarkers.adapt import voices
from speechmarkers.jobs.demo import SAMPLE

pytest.importorskip("TTS", reason="needs the extra `coqui`")


@pytest.fixture
def sheet(tmp_path):
    speech = signals.read(SAMPLE)
    (
        signals.write(tmp_path / "p.wav", speech[: 2 * RATE]),
        signals.write(tmp_path / "c.wav", speech[: 6 * RATE]),
    )
    (tmp_path / "texts.txt").write_text("hello there")
    (file := tmp_path / "clips.csv").write_text(
        "file,speaker,group,text\np.wav,P,patient,One\nc.wav,C,control,Two"
    )
    return file


def test_knn_vc_keeps_the_length_and_takes_the_controls_frames(sheet, monkeypatch):
    from TTS.vc.configs.knnvc_config import KNNVCConfig
    from TTS.vc.layers.freevc.wavlm.wavlm import WavLM, WavLMConfig
    from TTS.vc.models import knnvc
    from TTS.vocoder.models.hifigan_generator import HifiganGenerator

    size = {
        "encoder_layers": 6,
        "encoder_embed_dim": 64,
        "encoder_ffn_embed_dim": 64,
        "encoder_attention_heads": 2,
    }
    monkeypatch.setattr(knnvc, "get_wavlm", lambda: WavLM(WavLMConfig(size)).eval())
    vocoder = HifiganGenerator(
        16, 1, "1", [[1, 3, 5]], [3], [20, 16, 4, 4], 32, [10, 8, 2, 2], 0, pre_linear=64
    )
    converter = SimpleNamespace(vc_model=knnvc.KNNVC(KNNVCConfig()), vocoder_model=vocoder)
    monkeypatch.setattr(voices, "_coqui", lambda *_: SimpleNamespace(voice_converter=converter))
    [clip] = speechmarkers.augment(sheet, "knn-vc", sheet.parent / "out", progress=False).clips
    assert (clip.speaker, clip.source, clip.voice, clip.voice_clips) == ("P", "p", "C", ("c",))
    assert len(signals.read(clip.path)) / RATE == pytest.approx(2, abs=0.05)


def test_xtts_speaks_in_the_patients_voice_and_alike_for_a_seed(sheet, monkeypatch):
    from TTS.tts.configs.xtts_config import XttsArgs, XttsConfig
    from TTS.tts.models.xtts import Xtts

    size = {"gpt_layers": 1, "gpt_n_model_channels": 64, "gpt_n_heads": 2, "gpt_max_audio_tokens": 20}
    model = Xtts(
        XttsConfig(model_args=XttsArgs(**size, decoder_input_dim=64, gpt_use_perceiver_resampler=True))
    )
    tokens = ["[STOP]", "[UNK]", "[SPACE]", "[START]", "[en]", *string.ascii_lowercase]
    model.tokenizer.tokenizer = Tokenizer(
        models.BPE({one: at for at, one in enumerate(tokens)}, [], unk_token="[UNK]")
    )
    torch.manual_seed(0)
    model.init_models()
    model.gpt.init_gpt_for_inference()
    model.eval()
    monkeypatch.setattr(voices, "check_installed", bool)
    monkeypatch.setattr(
        voices, "_coqui", lambda *_: SimpleNamespace(synthesizer=SimpleNamespace(tts_model=model))
    )
    options = {"texts": sheet.parent / "texts.txt", "progress": False}
    one, other = (
        speechmarkers.augment(sheet, "xtts", sheet.parent / out, **options).clips[0] for out in "ab"
    )
    assert (one.voice, one.voice_clips, one.text) == ("P", ("p",), "hello there")
    assert len(sound := signals.read(one.path)) > RATE / 10 and (sound == signals.read(other.path)).all()
