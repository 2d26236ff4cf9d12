"""Checks that what the GPU image installs, vLLM included, can be installed together.

It asks the package index for metadata alone, and needs no GPU: python -m tools.check_gpu_image
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from dockerfile_parse import DockerfileParser

ROOT = Path(__file__).parents[1]
# Debian 12, the images' base, has glibc 2.36.
PLATFORM = "x86_64-manylinux_2_36"
NEEDED = ["vllm", "torch", "ray"]
_ONLY_FOR_INSTALLING = ("--system", "--no-cache", "--compile-bytecode")


def instructions(image):
    with (ROOT / "infra" / f"Dockerfile.{image}").open("rb") as file:
        found = DockerfileParser(fileobj=file).structure
    return [(step["instruction"], step["value"]) for step in found if step["instruction"] != "COMMENT"]


def resolve(folder):
    """Follows the Dockerfile to its first install, so that what is checked is what is built."""
    for instruction, value in instructions("gpu"):
        if instruction == "FROM":
            python = re.fullmatch(r"python:([\d.]+)-slim-bookworm", value)[1]
        for source in value.split()[:-1] if instruction == "COPY" else []:
            shutil.copy(ROOT / source, folder)
        for command in map(str.strip, value.split("&&") if instruction == "RUN" else []):
            if command.startswith("grep "):
                subprocess.run(command, shell=True, cwd=folder, check=True)
            elif command.startswith("uv pip install "):
                return _compile(shlex.split(command)[3:], python, folder)
    sys.exit("infra/Dockerfile.gpu has no `uv pip install`")


def _compile(arguments, python, folder):
    wanted = [word for word in arguments if word not in (*_ONLY_FOR_INSTALLING, "-r")]
    target = ["--python", sys.executable, "--python-version", python, "--python-platform", PLATFORM]
    command = [sys.executable, "-m", "uv", "pip", "compile", "--no-header", "--no-annotate", *target, *wanted]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"The GPU image's requirements don't resolve:\n{done.stderr}")
    return dict(line.split("==") for line in done.stdout.split())


def main():
    with tempfile.TemporaryDirectory() as folder:
        versions = resolve(folder)
    if lacking := [name for name in NEEDED if name not in versions]:
        sys.exit(f"The GPU image would lack {', '.join(lacking)}")
    chosen = ", ".join(f"{name} {versions[name]}" for name in NEEDED)
    print(f"The GPU image's {len(versions)} packages resolve: {chosen}")


if __name__ == "__main__":
    main()
