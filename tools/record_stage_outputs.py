"""Records what each stage makes of a fixed sample, so that a test can tell when its version must rise.

    python -m tools.record_stage_outputs

Stored work is found by its stage's version. If a stage changes and its version doesn't, a run mixes old
results with new ones. So this refuses to record a changed output under an unchanged version.
"""

import hashlib
import json
import math
import sys
import tempfile
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np

import speechmarkers
from benchmarks import signals
from speechmarkers.config import load_config
from speechmarkers.jobs.demo import SAMPLE
from speechmarkers.pipeline.stages import AUDIO, FLOOR, SCRIPT
from speechmarkers.pipeline.work import Worker

RECORD = Path(__file__).parents[1] / "tests" / "stage_outputs.json"
TOLERANCE = 2e-3
"""Even in float32, two CPUs round a little differently."""

_TEXT = "Last summer we took the train to the coast. My sister packed a basket with bread, um, and cheese."
_CHAT = """@UTF8
@Begin
@Languages:\teng
@Participants:\tPAR Participant, INV Investigator
@ID:\teng|site|PAR|||||Participant|||
@ID:\teng|site|INV|||||Investigator|||
*INV:\tlast summer we took the train to the coast . \x150_3000\x15
*PAR:\tmy sister packed a basket with bread &-um . \x153800_7000\x15
*PAR:\tand [/] and cheese . \x158000_8800\x15
@End
"""
_SHEET = f"""id,file,turns,text
typed,clear.flac,,"{_TEXT}"
dialogue,clear.flac,,"INV: Last summer we took the train to the coast. PAR: My sister packed a basket."
chat,clear.flac,turns.cha,
"""
_SOURCE_OF = {AUDIO: "survey", FLOOR: "turns", SCRIPT: "turns"}


def outputs():
    """By job and stage: its version, those of the stages before it, and a summary of all that it made."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The unclear copy is searched with the beam, and the clear one is decoded from a draft.
        clear = signals.read(SAMPLE)[: round(8.8 * signals.RATE)]
        noise = np.random.default_rng(0).normal(0, clear.std() / 2, len(clear))
        files = [
            signals.write(folder / "clear.flac", clear),
            signals.write(folder / "noisy.flac", clear + noise),
        ]
        for chat in ("turns.cha", "no-audio.cha"):
            (folder / chat).write_text(_CHAT)
        (folder / "sheet.csv").write_text(_SHEET)
        (folder / "exact.toml").write_text('precision = "float32"\ndevice = "cpu"')
        models = load_config().models
        calls = {
            "analyze": (speechmarkers.analyze, files, {}),
            "human": (
                speechmarkers.analyze,
                [folder / "sheet.csv", folder / "no-audio.cha"],
                {"transcript": "human"},
            ),
            "whisper": (speechmarkers.transcribe, files[:1], {"model": models.clean}),
            "ctc": (speechmarkers.transcribe, files[:1], {"model": models.acoustic}),
        }
        found = {}
        for title, (job, inputs, options) in calls.items():
            made = _watch(
                job, inputs, folder / title, config=folder / "exact.toml", progress=False, **options
            )
            found |= {f"{title}: {stage}": entry for stage, entry in made.items()}
        return found


def faults(recorded, found):
    """Each stage that would mix its old and new results, and why."""
    for name in recorded.keys() & found.keys():
        old, new = recorded[name], found[name]
        if int(new["version"].split()[0]) < int(old["version"].split()[0]):
            yield f"{name}: its version went down, so results of the earlier version would be used"
        elif (old["version"], old["earlier"]) == (new["version"], new["earlier"]):
            changed = [part for part in old["made"] | new["made"] if _differs(old["made"], new["made"], part)]
            if changed:
                yield f"{name}: its output changed ({', '.join(changed)}), so raise its version in stages.py"


def summary(results):
    """By field: a digest of its texts, and the count, mean and spread of its numbers."""
    texts, numbers = defaultdict(list), defaultdict(list)
    for path, value in _leaves(results, ""):
        if isinstance(value, str):
            texts[path].append(value)
        elif value is not None:
            numbers[path].append(np.ravel(value).astype(float))
    made = {
        f"{path} text": hashlib.sha256(json.dumps(sorted(own)).encode()).hexdigest()[:12]
        for path, own in texts.items()
    }
    for path, parts in numbers.items():
        values = np.concatenate(parts)
        if len(values := values[np.isfinite(values)]):
            made[path] = [len(values), *(float(f"{figure:.5g}") for figure in (values.mean(), values.std()))]
    return made


def _leaves(value, path):
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield path, value


def _differs(old, new, part):
    one, other = old.get(part), new.get(part)
    if not (isinstance(one, list) and isinstance(other, list)):
        return one != other
    close = (math.isclose(*pair, rel_tol=TOLERANCE, abs_tol=1e-4) for pair in zip(one, other, strict=True))
    return one[0] != other[0] or not all(close)


def _watch(job, inputs, out, **options):
    made, results, do = {}, defaultdict(list), Worker._do

    def watching(worker, steps):
        do(worker, steps)
        stage = worker.stage
        entry = made.setdefault(stage.name, {"version": stage.version, "earlier": {}})
        for step in steps:
            entry["earlier"] |= _earlier_versions(stage, step.job.route, worker.stages)
            results[stage.name].append(step.at_hand[step.job.name(stage.role, step.part)])

    with patch.object(Worker, "_do", watching):
        if failed := job(inputs, out, **options).failed:
            raise RuntimeError(failed)
    return {name: entry | {"made": summary(results[name])} for name, entry in made.items()}


def _earlier_versions(stage, route, stages):
    versions = {}
    for name in stage.inputs:
        role = _SOURCE_OF.get(name, name)
        if role in route:
            source = stages[route[role]]
            versions |= {source.name: source.version} | _earlier_versions(source, route, stages)
    return versions


if __name__ == "__main__":
    now = outputs()
    if wrong := list(faults(json.loads(RECORD.read_text()) if RECORD.exists() else {}, now)):
        sys.exit("\n".join(wrong))
    lines = [
        f"{json.dumps(name)}: {json.dumps(entry, sort_keys=True)}" for name, entry in sorted(now.items())
    ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
