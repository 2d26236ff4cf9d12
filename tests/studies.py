"""Small studies of CHAT files, which need no model, and the command line as a user calls it."""

import contextlib
import io
import sys
import zipfile
from pathlib import Path
from unittest import mock

import pandas as pd

from speechmarkers.cli import main
from tests.builders import chat


def interview(path, word):
    """A transcript in which the participant says `word`, by which the tests know whose speech a row holds."""
    lines = f"""*INV: what happened ? •0_900•
        *PAR: the {word} fell . •1000_2500•
        *PAR: we went home . •3000_4500•"""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(chat(lines, participant="PAR|||||Participant|||"))
    return path


def command(line):
    """The exit status, and all that was printed."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["speechmarkers", *line.split()]),
        mock.patch("gc.freeze"),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        try:
            main()
        except SystemExit as ended:
            return ended.code or 0, printed.getvalue()
    return 0, printed.getvalue()


def succeeds(line):
    status, printed = command(line)
    assert status == 0, printed
    return printed


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text, text
    Path(path).write_text(text.replace(old, new, 1))


def rows(run="run"):
    return pd.read_parquet(f"{run}/recordings.parquet").set_index("id")


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def mentions(folder, *words):
    """The files and folders under `folder` whose name or content has any of the words."""
    found = []
    for path in Path(folder).rglob("*"):
        text = str(path.relative_to(folder)) + (_text_of(path) if path.is_file() else "")
        if any(word.casefold() in text.casefold() for word in words):
            found.append(str(path))
    return found


def _text_of(file):
    content = file.read_bytes()
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return pd.read_parquet(file).to_csv()
    if file.suffix == ".xlsx":
        with zipfile.ZipFile(file) as book:
            content = b"".join(map(book.read, book.namelist()))
    return content.decode(errors="ignore")
