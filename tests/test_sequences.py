"""Random sequences of commands, edits, moves and crashes, after each of which the five rules must hold.

Each patient says a word that nobody else does, and each edit puts in a new one, so that any row or file
shows whose speech and which version it holds. SPEECHMARKERS_SEQUENCES sets how many sequences are run.
"""

import errno
import os
import shutil
import stat
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from unittest import mock

import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import speechmarkers
from speechmarkers import StorageDown, UsageError, storage
from speechmarkers.finished import Finished
from tests.studies import interview, mentions

USERS_FILES = [
    "run/notes.csv",
    "run/report/recordings/notes.html",
    "run/export/todo.txt",
    "run/predictions.csv",
]
CRASHES = st.tuples(st.sampled_from(["kill", "full"]), st.integers(0, 22))
"""After how many writes the process is killed, or the disk is full."""
FAULTS = st.none() | CRASHES
PICK = st.integers(0, 11)


class Killed(BaseException):
    pass


@dataclass
class Patient:
    word: str
    name: str
    file: Path
    group: str | None = None
    """What the run must say, once it has been told."""
    speaker: str | None = None
    in_run: bool = False
    erased: bool = False
    holds: str = ""
    """The word of the version that holds."""
    versions: list[str] = field(default_factory=list)
    edit: tuple[Path, str, str] | None = None
    """One that is yet to be taken up: its file, the word that it replaced, and its own."""


@contextmanager
def failing(fault):
    """A killed process can't tidy up, so from then on nothing is written or deleted."""
    kind, writes = fault
    left, struck, unlink = iter(range(writes)), [], Path.unlink

    def fsync(_):
        if next(left, None) is None:
            struck.append(kind)
            raise Killed if kind == "kill" else OSError(errno.ENOSPC, "No space left on device")

    def unless_killed(function):
        return lambda *given, **named: None if "kill" in struck else function(*given, **named)

    with (
        mock.patch.object(storage.os, "fsync", fsync),
        mock.patch.object(Path, "unlink", unless_killed(unlink)),
        mock.patch.object(shutil, "rmtree", unless_killed(shutil.rmtree)),
    ):
        yield struck


class Clinic(RuleBasedStateMachine):
    config = None

    def __init__(self):
        super().__init__()
        self.stack, self.serial = ExitStack(), count()
        self.root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.stack.callback(os.chdir, Path.cwd())
        self.stack.enter_context(mock.patch.object(storage.os, "fsync"))
        (self.root / "project").mkdir()
        os.chdir(self.root / "project")
        self.patients = [self.patient(Path(f"in/file{number}.cha")) for number in range(3)]
        self.sheet = {}
        """By word, the patient's id and group."""
        self.news = set()
        """The words of those whose rows in the sheet the run has yet to read."""

    def teardown(self):
        self.stack.close()

    def patient(self, file):
        word = self.new_word()
        return Patient(word, f"Name{word[2:]}07", interview(file, word), holds=word)

    def new_word(self):
        return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in f"{next(self.serial):03}") + "o"

    def pick(self, number, test=lambda one: True):
        fitting = [one for one in self.patients if test(one)]
        return fitting[number % len(fitting)] if fitting else None

    def table(self):
        return pd.read_parquet("run/recordings.parquet")

    def id_of(self, patient):
        rows = self.table()
        return rows.id[rows.clean_text.str.contains(patient.holds)].item()

    def call(self, job, fault):
        """Where a fault cuts the job short, the user runs it again."""
        if fault:
            with failing(fault), suppress(Killed, OSError, StorageDown, UsageError):
                job()
            self.users_files_are_untouched()
            self.no_version_is_lost()
        return job()

    def update(self, job, fault):
        """Runs a job that takes edits up. A conflict must stop it, and is then settled for the edit."""
        edited = [one for one in self.patients if one.edit]
        if conflicts := [one for one in edited if one.edit[1] != one.holds]:
            try:
                job()
            except UsageError as error:
                assert any(str(one.edit[0]) in str(error) for one in conflicts)
            else:
                raise AssertionError("an edit of an older export was not refused")
            self.rows_hold_the_right_speech_and_labels()
            self.call(lambda: self.rescore(use_correction=[one.edit[0] for one in conflicts]), fault)
            self.sheet_was_read()
        result = self.call(job, fault)
        assert not result.outdated
        for one in edited:
            one.holds, one.edit = one.edit[2], None
            one.versions.append(one.holds)

    def analyze(self, inputs, **options):
        return speechmarkers.analyze(inputs, "run", progress=False, **options)

    def rescore(self, **options):
        return speechmarkers.rescore("run", progress=False, **options)

    def write_sheet(self):
        listed = [one for one in self.patients if one.word in self.sheet]
        lines = [",".join([*self.sheet[one.word], str(one.file), one.name]) for one in listed]
        Path("sheet.csv").write_text("\n".join(["id,group,file,speaker", *lines]))

    def sheet_was_read(self):
        for one in (one for one in self.patients if one.word in self.news):
            one.group, one.speaker, one.in_run = self.sheet[one.word][1], one.name, True
        self.news = set()

    @initialize(fault=FAULTS)
    def first_call(self, fault):
        for file in map(Path, USERS_FILES):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("mine")
        self.given = {*Path("run").rglob("*"), Path("run")}
        self.sheet = {one.word: (f"id{one.word[2:]}", "Broca") for one in self.patients[:2]}
        self.news = set(self.sheet)
        self.write_sheet()
        self.call(lambda: self.analyze("sheet.csv", config=self.config, method="paper"), fault)
        self.sheet_was_read()
        speechmarkers.export("run", out="early")

    @rule(number=PICK, whole_folder=st.booleans(), fault=FAULTS)
    def analyze_files(self, number, whole_folder, fault):
        if not (one := self.pick(number, lambda one: one.file.exists())):
            return
        self.update(lambda: self.analyze(one.file.parent if whole_folder else one.file), fault)
        for other in self.patients:
            other.in_run |= other is one or (whole_folder and other.file.parent == one.file.parent)
        self.note_who_came_in()

    @rule(
        number=PICK,
        group=st.sampled_from(["Broca", "Anomic"]),
        new_id=st.booleans(),
        by_rescore=st.booleans(),
        fault=FAULTS,
    )
    def correct_the_sheet(self, number, group, new_id, by_rescore, fault):
        if not (one := self.pick(number, lambda one: one.file.exists())):
            return
        id, earlier = self.sheet.get(one.word, (None, None))
        self.sheet[one.word] = (f"id{one.word[2:]}{next(self.serial)}" if new_id or not id else id, group)
        self.news |= {one.word} if group != earlier else set()
        self.write_sheet()
        # The sheet stops being an input when all whom it lists have been erased, or have moved.
        is_an_input = any(not other.erased and other.file.parts[0] == "in" for other in self.patients[:2])
        self.update(self.rescore if by_rescore and is_an_input else lambda: self.analyze("sheet.csv"), fault)
        self.sheet_was_read()
        self.note_who_came_in()

    @rule(number=PICK, then_correct=st.booleans(), fault=FAULTS)
    def label(self, number, then_correct, fault):
        if one := self.pick(number, lambda one: one.in_run and not one.erased):
            group = f"group{next(self.serial)}"
            Path("labels.csv").write_text(f"id,speaker,group\n{self.id_of(one)},{one.name},{group}\n")
            self.update(lambda: self.rescore(labels="labels.csv"), fault)
            one.group, one.speaker = group, one.name
            self.note_who_came_in()
            if then_correct and one.file.exists():
                place = [other for other in self.patients if other.file.exists()].index(one)
                self.correct_the_sheet(place, f"group{next(self.serial)}", False, True, None)

    @rule(fault=FAULTS)
    def rescore_the_run(self, fault):
        self.update(self.rescore, fault)
        self.note_who_came_in()

    def note_who_came_in(self):
        """`rescore` finds the files that have been put into a folder which is an input."""
        text = " ".join(self.table().clean_text.dropna())
        for one in self.patients:
            one.in_run |= one.word in text

    @rule(
        out=st.sampled_from([None, None, "shared", "in"]),
        format=st.sampled_from(["chat", "chat", "srt", "xlsx"]),
        fault=FAULTS,
    )
    def export(self, out, format, fault):
        self.call(lambda: speechmarkers.export("run", format, out), fault)

    def exports_of(self, patient):
        files = (
            file
            for folder in ("run/export", "early", "shared", "in")
            for file in sorted(Path(folder).rglob("*.cha"))
        )
        words = [patient.word, *patient.versions]
        return [
            (file, word)
            for file in files
            for word in words
            if f"the {word} " in (text := file.read_text()) and "speechmarkers rec" in text
        ]

    @rule(number=PICK, which=PICK, at_once=st.booleans(), fault=FAULTS)
    def edit_an_export(self, number, which, at_once, fault):
        one = self.pick(number, lambda one: not (one.erased or one.edit) and self.exports_of(one))
        if not one:
            return
        file, word = (files := self.exports_of(one))[which % len(files)]
        one.edit = (file, word, new := self.new_word())
        file.write_text(file.read_text().replace(word, new).replace("@End", f"%com:\tnote on {new}\n@End"))
        if at_once:
            self.rescore_the_run(fault)

    @rule(number=PICK)
    def save_exports_again(self, number):
        for file, _ in self.exports_of(self.pick(number)):
            file.write_text(file.read_text(), newline="\r\n")

    @rule(number=PICK, rename=st.booleans(), fault=FAULTS)
    def move_a_file(self, number, rename, fault):
        if not (one := self.pick(number, lambda one: one.file.exists())):
            return
        target = Path(f"moved{next(self.serial)}", "renamed.cha" if rename else one.file.name)
        target.parent.mkdir()
        one.file = one.file.rename(target)
        self.update(lambda: self.analyze(target.parent), fault)
        one.in_run = True
        self.note_who_came_in()

    @precondition(lambda self: len(self.patients) < 6)
    @rule(unplug=st.booleans(), fault=FAULTS)
    def analyze_a_namesake_from_a_usb_drive(self, unplug, fault):
        self.patients.append(one := self.patient(Path(f"usb{next(self.serial)}/interview.cha")))
        self.update(lambda: self.analyze(one.file), fault)
        one.in_run = True
        self.note_who_came_in()
        if unplug:
            shutil.rmtree(one.file.parent)

    @rule()
    def rename_the_project(self):
        os.chdir(Path.cwd().rename(self.root / f"project{next(self.serial)}"))

    @rule(name=st.sampled_from(["store/index.json", "scores.csv", "words.parquet"]))
    def truncate(self, name):
        os.truncate(f"run/{name}", 7)
        self.rescore_the_run(None)
        assert Path("run", name).stat().st_size > 7

    @rule(number=PICK, which=PICK, fault=FAULTS)
    def go_back_to_a_version(self, number, which, fault):
        if not (one := self.pick(number, lambda one: one.versions and not one.erased)):
            return
        self.rescore_the_run(None)
        word = one.versions[which % len(one.versions)]
        [file] = [
            file
            for file in Path("run/corrections/versions").rglob("*.cha")
            if f"the {word} " in file.read_text()
        ]
        self.call(lambda: self.rescore(use_correction=file), fault)
        one.holds = word

    @rule(number=PICK, format=st.sampled_from([None, "chat", "srt", "xlsx"]), crash=CRASHES, fault=FAULTS)
    def erase_after_a_crash(self, number, format, crash, fault):
        """The job that crashed is not run again first. With no format, it rewrote every table and page."""
        self.rescore_the_run(None)
        with failing(crash), suppress(Killed, OSError, StorageDown, UsageError):
            if format:
                speechmarkers.export("run", format)
            else:
                self.rescore(config=self.other_settings())
        self.erase(number, fault)
        self.the_erased_leave_no_trace()
        self.rescore_the_run(None)

    def other_settings(self):
        Path("other.toml").write_text(f"chunk_words = {100 + next(self.serial)}")
        return "other.toml"

    @rule(number=PICK, fault=FAULTS)
    def erase(self, number, fault):
        if not (one := self.pick(number, lambda one: one.in_run and not one.erased)):
            return
        name = one.name.lower().replace("07", "-7") if one.speaker else self.id_of(one)
        outside = {str(file.absolute()) for file, _ in self.exports_of(one) if file.parts[0] != "run"}
        one.erased, one.versions, one.edit = True, [*one.versions, *(one.edit[2:] if one.edit else ())], None
        result = self.call(lambda: speechmarkers.erase("run", name, progress=False), fault)
        assert outside <= set(result.left)
        assert not [file for file in result.left if file.startswith(f"{Path.cwd()}/run")]

    @invariant()
    def rules_hold(self):
        self.users_files_are_untouched()
        self.no_version_is_lost()
        self.rows_hold_the_right_speech_and_labels()
        self.the_erased_leave_no_trace()
        self.all_is_private()

    def users_files_are_untouched(self):
        assert [Path(file).read_text() for file in USERS_FILES] == ["mine"] * len(USERS_FILES)

    def no_version_is_lost(self):
        kept = "".join(file.read_text() for file in Path("run/corrections/versions").rglob("*.cha"))
        for one in (one for one in self.patients if not one.erased):
            assert all(f"the {word} " in kept and f"note on {word}" in kept for word in one.versions)
            assert not one.edit or one.edit[2] in one.edit[0].read_text()

    def rows_hold_the_right_speech_and_labels(self):
        rows = self.table().astype(object).replace({float("nan"): None})
        found = {
            (row.clean_text.split()[1], row.speaker, getattr(row, "group", None))
            for row in rows.itertuples()
            if row.status == "ok"
        }
        expected = {
            (one.holds, one.speaker, one.group) for one in self.patients if one.in_run and not one.erased
        }
        assert (found, len(rows)) == (expected, len(expected))
        assert Finished("run").about["settings"]["method"] == "paper"

    def the_erased_leave_no_trace(self):
        if words := [word for one in self.patients if one.erased for word in (one.word[2:], *one.versions)]:
            assert not mentions("run", *words)

    def all_is_private(self):
        for path in set(Path("run").rglob("*")) - self.given:
            assert not stat.S_IMODE(path.stat().st_mode) & 0o077 or os.name != "posix", path


def test_the_five_rules_hold_in_any_sequence(stand_ins):
    Clinic.config = stand_ins
    options = settings(
        max_examples=int(os.environ.get("SPEECHMARKERS_SEQUENCES", 20)),
        stateful_step_count=16,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(Clinic, settings=options)
