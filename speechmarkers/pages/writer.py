"""Writes the pages that changed, and removes those of recordings that are gone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from speechmarkers import storage
from speechmarkers.errors import BadRecording
from speechmarkers.finished import Finished
from speechmarkers.pages import recording_page, sound, study_page
from speechmarkers.pages.comparison import main_column
from speechmarkers.pages.entries import Entry, with_speech
from speechmarkers.pages.folder import INDEX, PAGES, Folder, digest
from speechmarkers.pages.recording_page import PLAYER, Setting
from speechmarkers.pages.rendering import template
from speechmarkers.pages.sound import COPY, Copy, Embedding, Sound


class _Page(NamedTuple):
    name: str
    html: str
    digest: str
    embeds: Copy | None = None


@dataclass
class Writer:
    run: Finished
    folder: Folder
    setting: Setting
    embedding: Embedding | None
    written: dict[str, tuple[str, int]] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    not_embedded: dict[str, str] = field(default_factory=dict)
    """By id, the cause."""
    _files: storage.Files = field(default_factory=storage.Files)

    def write(self, entries: list[Entry]) -> None:
        changed = (page for page in self._pages(entries) if self._is_new(page))
        # Each recording that is being transcoded holds five minutes of its sound.
        self.written = dict(storage.at_once(self._write, changed, ahead=4 if self.embedding else 128))

    def _is_new(self, page: _Page) -> bool:
        if self.folder.holds(page.name, page.digest):
            self.kept.append(page.name)
            return False
        self.folder.begin()
        return True

    def _pages(self, entries: list[Entry]) -> Iterator[_Page]:
        flags = {}
        for entry, speech in with_speech(self.run, entries):
            main = main_column(entry, self.setting.norms, self.setting.method)
            if main and main.compared:
                flags[entry.id] = (len(main.flagged), main.compared)
            name = f"{PAGES}/{entry.page}"
            html = recording_page.render(entry, speech, main, self.setting)
            if self.embedding and sound.has_audio(entry):
                copy = self.embedding.copy_for(entry, speech)
                state = (self._stat(entry.file), copy.channel, copy.audible)
                yield _Page(name, html, digest(html, "embedded", *state), copy)
            else:
                html = _with_player(html, entry, self._linked(entry))
                yield _Page(name, html, digest(html))
        html = study_page.render(entries, flags, self.setting)
        yield _Page(INDEX, html, digest(html))

    def _stat(self, location: str) -> storage.Stat | None:
        try:
            return self._files.stat(location)
        except PermissionError:
            return None

    def _linked(self, entry: Entry) -> Sound:
        return sound.linked(entry, [f"{place}/{PAGES}" for place in self.folder.places])

    def _write(self, page: _Page) -> tuple[str, tuple[str, int]]:
        location, html, content = f"{self.folder.path}/{page.name}", page.html, page.digest
        if copy := page.embeds:
            entry = copy.entry
            try:
                return page.name, (content, _write_with_audio(location, html, copy))
            except BadRecording as cause:
                self.not_embedded[entry.id] = f"{entry.file}: {cause}"
                link = self._linked(entry)
                caveats = (f"The audio could not be put in the page: {cause}.", *link.caveats)
                # With no digest, the next call tries again.
                html, content = _with_player(html, entry, replace(link, caveats=caveats)), ""
        storage.write(location, encoded := html.encode())
        return page.name, (content, len(encoded))


def _with_player(html: str, entry: Entry, its_sound: Sound) -> str:
    return html.replace(PLAYER, template("player").render(entry=entry, sound=its_sound))


def _write_with_audio(location: str, html: str, copy: Copy) -> int:
    before, after = _with_player(html, copy.entry, Sound(embedded=True, caveats=copy.caveats)).split(COPY)
    with storage.writing(location) as file:
        file.write(before.encode())
        sound.write_copy(copy, file)
        file.write(after.encode())
        return file.tell()
