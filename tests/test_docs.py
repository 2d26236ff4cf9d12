import subprocess
import sys

from speechmarkers.config import Config
from speechmarkers.pipeline.tables import COLUMNS
from speechmarkers.scores import SCORES
from tools.write_scores_page import PAGE, page


def test_the_scores_page_is_that_of_the_registry():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `make docs`"


def test_every_column_and_setting_is_documented():
    tables, commands = (
        PAGE.with_name(name).read_text(encoding="utf-8") for name in ("tables.md", "commands.md")
    )
    columns = {column for table in COLUMNS.values() for column in table} - set(SCORES)
    assert {column for column in columns if f"`{column}`" not in tables} == set()
    assert {setting for setting in Config.__struct_fields__ if setting not in commands} == set()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "speechmarkers", "analyze", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--out" in shown.stdout
    assert not {line.split()[-1] for line in shown.stderr.splitlines()} & {"numpy", "torch", "ray", "pyarrow"}
