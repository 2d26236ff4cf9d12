"""The `paper` preset's model classes with random weights, and tokenizers made on the spot."""

import json
import string
from itertools import islice, product

import torch
import transformers as hf
from tokenizers.pre_tokenizers import ByteLevel

_TAGS = ["NOUN", "B-NOUN", "I-NOUN", "VERB", "AUX+PART", "ADJ", "DET", "PRON"]


def save_paper_models(folder, full_size=False, jobs=None):
    """Returns each job's folder. At full size, the shapes are those of the published models."""
    torch.manual_seed(0)
    builders = {
        "acoustic": _xlsr,
        "clean": _whisper,
        "tags": _tagger,
        "grammar": _cola,
        "infilling": _pegasus,
        "perplexity": _gpt2,
    }
    for job in jobs or builders:
        for part in builders[job](folder / job, full_size):
            part.save_pretrained(folder / job)
    return {job: str(folder / job) for job in jobs or builders}


def _encoder_size(full_size, width, layers):
    width, layers = (width, layers) if full_size else (64, 2)
    return {
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": width // 64,
        "intermediate_size": 4 * width,
    }


def _seq2seq_size(full_size, width, layers):
    width, layers = (width, layers) if full_size else (64, 2)
    each = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    return {"d_model": width} | {
        f"{side}_{name}": each[name] for side in ("encoder", "decoder") for name in each
    }


def _bytes(*first):
    return {token: index for index, token in enumerate([*first, *sorted(ByteLevel.alphabet())])}


def _xlsr(folder, full_size, **more):
    tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", "-", *string.ascii_lowercase]
    folder.mkdir(parents=True)
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    config = hf.Wav2Vec2Config(
        vocab_size=len(tokens),
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        conv_bias=True,
        conv_dim=[512 if full_size else 16] * 7,
        **_encoder_size(full_size, 1024, 24),
        **more,
    )
    model = hf.Wav2Vec2ForCTC(config)
    # Mostly blanks, and a delimiter now and then, as in a trained model.
    with torch.no_grad():
        logits = model.eval()(torch.randn(1, 64_000)).logits[0]
        model.lm_head.weight /= logits.std(dim=0)[:, None]
        model.lm_head.bias -= logits.mean(dim=0) / logits.std(dim=0)
        model.lm_head.bias[[0, 4]] += torch.tensor([2.6, 1.2])
    features = hf.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    return model, features, hf.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))


def _whisper(_, full_size):
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    vocabulary = _bytes()
    for letters in islice(product(string.ascii_lowercase, repeat=4), 0, 50_000 * 9, 9):
        vocabulary["Ġ" + "".join(letters) + "." * (len(vocabulary) % 5 == 0)] = len(vocabulary)
    vocabulary[""] = len(vocabulary)
    marks = ["translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]
    special = [f"<|{name}|>" for name in ["endoftext", "startoftranscript", *_LANGUAGE_CODES, *marks]]
    vocabulary |= {token: len(vocabulary) + index for index, token in enumerate(special)}
    tokenizer = hf.WhisperTokenizer(vocabulary, merges=[], additional_special_tokens=special[1:])
    end = vocabulary["<|endoftext|>"]
    config = hf.WhisperConfig(
        vocab_size=51866,
        num_mel_bins=128,
        **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], end),
        decoder_start_token_id=end + 1,
        tie_word_embeddings=False,
        **_seq2seq_size(full_size, 1280, 32),
    )
    model = hf.WhisperForConditionalGeneration(config)
    # Strong position embeddings keep it from saying one word for ever.
    model.model.decoder.embed_positions.weight.data *= 50
    model.generation_config.update(suppress_tokens=[], begin_suppress_tokens=[end], _from_model_config=False)
    model.generation_config.lang_to_id = {
        f"<|{code}|>": vocabulary[f"<|{code}|>"] for code in _LANGUAGE_CODES
    }
    return model, tokenizer, hf.WhisperFeatureExtractor(feature_size=128)


def _roberta(model_class, **settings):
    vocabulary = _bytes("<s>", "<pad>", "</s>", "<unk>", "<mask>")
    config = hf.RobertaConfig(vocab_size=len(vocabulary), max_position_embeddings=514, **settings)
    return model_class(config), hf.RobertaTokenizer(vocabulary, merges=[])


def _tagger(_, full_size):
    size = _encoder_size(full_size, 768, 12)
    return _roberta(hf.RobertaForTokenClassification, id2label=dict(enumerate(_TAGS)), **size)


def _cola(_, full_size):
    return _roberta(hf.RobertaForSequenceClassification, **_encoder_size(full_size, 1024, 24))


def _pegasus(_, full_size):
    marks = [
        "<pad>",
        "</s>",
        "<mask_1>",
        "<mask_2>",
        *(f"<unk_{number}>" for number in range(2, 103)),
        "<unk>",
    ]
    pieces = [(piece, 0.0) for piece in [*marks, "▁", *string.ascii_letters, *".,'?!"]]
    config = hf.PegasusConfig(vocab_size=len(pieces), **_seq2seq_size(full_size, 1024, 16))
    return hf.PegasusForConditionalGeneration(config), hf.PegasusTokenizer(pieces)


def _gpt2(_, full_size):
    vocabulary = _bytes("<|endoftext|>")
    size = {} if full_size else {"n_embd": 64, "n_layer": 2, "n_head": 1}
    config = hf.GPT2Config(vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=0, **size)
    return hf.GPT2LMHeadModel(config), hf.GPT2Tokenizer(vocabulary, merges=[])


def save_small_whisper(folder):
    torch.manual_seed(0)
    for part in _whisper(folder, False):
        part.save_pretrained(folder)
    return folder


def save_mms(folder):
    """With an adapter and letters of its own for each of two languages."""
    from safetensors.torch import save_file

    torch.manual_seed(0)
    model, features, _ = _xlsr(folder, False, adapter_attn_dim=16)
    english = json.loads((folder / "vocab.json").read_text())
    dutch = {token: index for index, token in enumerate([*list(english)[:7], "é", *list(english)[:6:-1]])}
    (folder / "vocab.json").write_text(json.dumps({"eng": english, "nld": dutch}))
    for part in (model, features, hf.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"), target_lang="eng")):
        part.save_pretrained(folder)
    save_file(model._get_adapters(), folder / "adapter.eng.safetensors")
    model.lm_head = torch.nn.Linear(model.config.hidden_size, len(dutch))
    save_file(model._get_adapters(), folder / "adapter.nld.safetensors")
    return folder


def save_llm(folder):
    torch.manual_seed(0)
    vocabulary = _bytes("<|endoftext|>")
    size = _encoder_size(False, 0, 0)
    config = hf.LlamaConfig(vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=0, **size)
    tokenizer = hf.GPT2Tokenizer(vocabulary, merges=[])
    tokenizer.chat_template = (
        "{% for one in messages %}{{ one.role }}: {{ one.content }}\n{% endfor %}assistant:"
    )
    for part in (hf.LlamaForCausalLM(config), tokenizer):
        part.save_pretrained(folder)
    return folder
