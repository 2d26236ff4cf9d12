"""The report of a large study: the time to write it, and to load and sort the study's page in Chromium.

python -m benchmarks.report_speed [RECORDINGS]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import speechmarkers
from tests.cohorts import cohort
from tests.report_runs import PAUSE, chromium, spoken_run, words_of

REPEATS = 12
"""Of the builder's eight words and one pause: a recording of 96 words and 72 s."""
_REPORT = """import resource, sys, speechmarkers
speechmarkers.report(sys.argv[1], **dict(pair.split("=") for pair in sys.argv[2:]))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]), int(peak) / 1024)"""
_UNTIL_DRAWN = """async (selector) => {
    const since = selector ? performance.now() : 0;
    if (selector) document.querySelector(selector).click();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - since) / 1000;
}"""


def study(folder, count):
    rows = cohort({"control": count // 4, "Broca": count // 2 - count // 4}, visits=2).assign(duration=72.0)
    offsets = [6.0 * repeat for repeat in range(REPEATS)]
    words = [word for id in rows.id for offset in offsets for word in words_of(id, offset=offset)]
    pauses = [{"id": id, "start": PAUSE[0] + at, "end": PAUSE[1] + at} for id in rows.id for at in offsets]
    return spoken_run(folder / "run", rows, words=words, pauses=pauses)


def write(name, run, *options):
    """From a cold process."""
    since = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _REPORT, run, *options], stdout=subprocess.PIPE, check=True)
    cpu, peak = map(float, done.stdout.split())
    print(f"{name}: {time.perf_counter() - since:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB", flush=True)


def browse(index):
    steps = {"load": None, "sort by a score": "thead .n:last-child", "sort by name": "thead th"}
    seconds = {name: [] for name in [*steps, "show all rows"]}
    with chromium() as browser:
        for _ in range(5):
            page = browser.new_page()
            page.goto(index.as_uri())
            for name, selector in (steps | {"show all rows": "#controls button"}).items():
                seconds[name].append(page.evaluate(_UNTIL_DRAWN, selector))
            page.close()
    print(f"the study's page, {index.stat().st_size / 1e6:.1f} MB; medians of 5:")
    for name, found in seconds.items():
        print(f"  {name}: {median(found):.2f} s")


def main(count=5000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run, few = study(folder, int(count)), study(folder / "few", 200)
        speechmarkers.norms(few, folder / "norms.json", where=["group=control"])
        speechmarkers.train(few, "group", folder / "model", folds=3)
        write("write", run)
        write("again, nothing changed", run)
        write("write with norms and a model", run, f"norms={folder}/norms.json", f"model={folder}/model")
        print(f"all pages: {sum(page.stat().st_size for page in run.rglob('*.html')) / 1e6:.0f} MB")
        browse(run / "report/index.html")


if __name__ == "__main__":
    main(*sys.argv[1:])
