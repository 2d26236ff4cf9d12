"""How long `rescore` takes after a change to one score that needs no model.

python -m benchmarks.rescoring RUN    it works on a copy
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run, started = shutil.copytree(sys.argv[1], f"{folder}/run"), time.perf_counter()
        import speechmarkers
        from speechmarkers.scores import SCORES

        SCORES["ttr"] = replace(SCORES["ttr"], version=SCORES["ttr"].version + 1)
        result = speechmarkers.rescore(run, progress=False)
        loaded = {"torch", "transformers", "ctranslate2", "spacy"} & set(sys.modules)
        print(f"{result}\n{time.perf_counter() - started:.1f} s; model libraries loaded: {loaded or 'none'}")
