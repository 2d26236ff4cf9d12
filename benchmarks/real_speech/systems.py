"""What speechmarkers and its peers make of the clips. Results are kept, so nothing runs twice."""

import json
import os
from pathlib import Path

import pandas as pd

from benchmarks.real_speech.sets import gaps
from benchmarks.running import run_peer
from benchmarks.sets import WORK
from speechmarkers import analyze
from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.languages import ENGLISH

FOLDER = WORK / "real-speech"
PEERS = {"WhisperX": "whisperx", "Whisper, beam of 5": "faster-whisper"}
ACOUSTIC_SCORES = ["acoustic_cer", "acoustic_wer", "acoustic_confidence"]
_NO_TEXT_MODELS = '[models]\ntags = ""\ngrammar = ""\ninfilling = ""\nperplexity = ""\n'


def kept(system):
    """By file, the results that were kept under a system's name."""
    file = FOLDER / f"{system}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def _keep(system, results):
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{system}.json").write_text(json.dumps(kept(system) | results))


def run_peer_on(peer, clips):
    """Without WHISPERX_PYTHON, the peer has only the results that were kept."""
    done, gives_times = kept(peer), peer == "whisperx"
    wanted = [clip for clip in clips if clip.text is not None or (clip.pauses is not None and gives_times)]
    files = [clip.file for clip in wanted if str(clip.file) not in done]
    if files and "WHISPERX_PYTHON" in os.environ:
        for found in run_peer(peer, files):
            words = [plain(word) for word in written_words(found["text"], ENGLISH)]
            found["kinds"] = _kinds_in_text(words)
            if gives_times:
                found["pauses"] = gaps([word[1:] for word in found["words"]])
            else:
                del found["words"]
            _keep(peer, {found["file"]: found})


def _kinds_in_text(words):
    """A peer's disfluencies can only be read off its text."""
    spoken = [word for word in words if not ENGLISH.filler.fullmatch(word)]
    kinds = ["filler"] if len(spoken) < len(words) else []
    for size in (1, 2, 3):
        if any(spoken[at : at + size] == spoken[at + size : at + 2 * size] for at in range(len(spoken))):
            return [*kinds, "repetition"]
    return kinds


def run_ours_on(name, part, clips):
    """Everyone in a clip is taken as one speaker, except to find out who speaks."""
    results = {str(clip.file): {} for clip in clips}
    as_one = [clip for clip in clips if clip.text is not None or clip.pauses is not None]
    for file, rows, run in _analysed(f"{name}-{part}", as_one, participant="all"):
        results[file] |= _result(rows.iloc[0], run)
    for file, rows, run in _analysed(f"{name}-{part}-voices", [clip for clip in clips if clip.turns]):
        words = run["words"].query("kind == 'word'")
        results[file]["voices"] = [_times(words[words.id == row]) for row in rows.id]
    _keep(name, results)


def _analysed(run_name, clips, **options):
    """For each file, its rows of the table of recordings, and the run's other tables."""
    if not clips:
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    (config := FOLDER / "no-text-models.toml").write_text(_NO_TEXT_MODELS)
    files = [clip.file for clip in clips]
    run = analyze(files, FOLDER / "runs" / run_name, config=config, prune=True, report=False, **options)
    if run.failed:
        raise RuntimeError(run.failed)
    tables = {name: run.table(name) for name in ("words", "pauses", "scores")}
    given = {file.resolve(): str(file) for file in files}
    for file, rows in run.table("recordings").groupby("file"):
        yield given[Path(file).resolve()], rows, tables


def _result(recording, run):
    words, pauses, scores = (
        run[name][run[name].id == recording.id] for name in ("words", "pauses", "scores")
    )
    return {
        "text": recording.clean_text,
        "heard": recording.acoustic_text,
        "words": words[words.text != ""][["text", "start", "end"]].to_numpy().tolist(),
        "kinds": words.kind.tolist(),
        "pauses": _times(pauses),
        "untranscribed": 0.0 if pd.isna(recording.untranscribed) else float(recording.untranscribed),
        "other_language": pd.notna(recording.other_language),
        "scores": scores[ACOUSTIC_SCORES].iloc[0].astype(float).to_dict(),
    }


def _times(table):
    return table[["start", "end"]].to_numpy().tolist()
