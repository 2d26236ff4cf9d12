"""Results for the benchmarks, from speechmarkers and its peers. Both are kept, so nothing runs twice."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.sets import WORK
from speechmarkers import analyze, download
from speechmarkers.actors.hardware import load_tokenizer

COMMAND = [sys.executable, "-m", "speechmarkers"]
WAYS = ["command", "python", "ray"]


def converted_whisper():
    """Our checkpoint in CTranslate2's format, which the peers read."""
    model = download()["clean"]
    if not (folder := WORK / "ctranslate2" / model.revision).exists():
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter(model.path(), copy_files=["preprocessor_config.json"])
        converter.convert(str(folder), quantization="float16")
        load_tokenizer(model).backend_tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def peer_command(peer, files):
    """WHISPERX_PYTHON is the Python of a venv that has WhisperX, and with it faster-whisper."""
    return [
        os.environ["WHISPERX_PYTHON"],
        Path(__file__).with_name("peers.py"),
        peer,
        converted_whisper(),
        *files,
    ]


def timed(command):
    """A process's seconds and its peak memory in GB, without that of processes that it leaves running."""
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(["time", "-o", figures.name, "-f", "%e %M", *command], capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        seconds, kilobytes = figures.read().split()
    return [seconds, f"{int(kilobytes) * 1024 / 1e9:.2f}"]


def call(way, job, given, **options):
    """The process that does a job: by the `command`, from `python`, or by the command on `ray`."""
    if way == "python":
        given, options = json.loads(json.dumps([given, options], default=str))
        return [sys.executable, "-c", f"import speechmarkers; speechmarkers.{job}({given!r}, **{options!r})"]
    flags = [
        f"--{'with' if name == 'methods' else name.replace('_', '-')}" + f"={value}" * (value is not True)
        for name, value in (options | {"runner": "ray"} if way == "ray" else options).items()
    ]
    return [*COMMAND, job, *(given if isinstance(given, list) else [given]), *flags]


def run_peer(peer, files):
    with subprocess.Popen(peer_command(peer, files), stdout=subprocess.PIPE, text=True) as process:
        yield from map(json.loads, process.stdout)
    if process.returncode:
        raise RuntimeError(f"{peer} failed")


def peer_results(peer, files):
    """By file. Without WHISPERX_PYTHON, only those that are kept from before."""
    kept = {file: file.with_suffix(f".{peer}.json") for file in files}
    if (new := [file for file in files if not kept[file].exists()]) and "WHISPERX_PYTHON" in os.environ:
        for found in run_peer(peer, new):
            kept[Path(found["file"])].write_text(json.dumps(found))
    return {file: json.loads(path.read_text()) for file, path in kept.items() if path.exists()}


def our_results(name, files, method=None):
    """By file, in the peers' form."""
    run = analyze(files, WORK / "runs" / name, method=method, participant="all", prune=True, report=False)
    if run.failed:
        raise RuntimeError(run.failed)
    words, pauses, scores = run.table("words"), run.table("pauses"), run.table("scores").set_index("id")
    results = {}
    for recording in run.table("recordings").itertuples():
        own = words[words.id == recording.id]
        results[Path(recording.file)] = {
            "text": recording.clean_text,
            "recording": recording,
            "scores": scores.loc[recording.id].drop("speaker").astype(float),
            "words": own[own.text != ""][["text", "start", "end"]].to_numpy().tolist(),
            "pauses": pauses[pauses.id == recording.id][["start", "end"]].to_numpy().tolist(),
            "fillers": own[own.kind == "filler"][["start", "end"]].to_numpy().tolist(),
            "repeats": own[own.kind == "repetition"][["start", "end"]].to_numpy().tolist(),
        }
    return results


def print_table(title, header, rows):
    print(f"\n## {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
