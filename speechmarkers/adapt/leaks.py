"""The roads by which a held-out speaker or a test prompt could reach training."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from speechmarkers import storage
from speechmarkers.actors import ngram
from speechmarkers.actors.hub import Model
from speechmarkers.adapt.clips import Clip
from speechmarkers.adapt.tuned import mark, note_of
from speechmarkers.adapt.wer import spoken
from speechmarkers.errors import UsageError
from speechmarkers.languages import Language

_QUOTED = 5
"""Words. A shorter prompt may stand inside another sentence by chance."""
_RECITED = 8
"""Words. An n-gram model that has every n-gram of so long a prompt has read it."""


class Lineage:
    """What each clip was made from, and which clips are one file under two names."""

    def __init__(self, clips: Iterable[Clip]) -> None:
        self.by_id = {clip.id: clip for clip in clips}
        self.by_id |= {
            clip.path.rpartition("/")[2]: clip for clip in self.by_id.values() if not clip.source
        } | self.by_id
        self.content, self.files = cache(self._content), storage.Files()

    def __call__(self, clip: Clip) -> list[Clip]:
        found = [clip]
        for one in found:
            names = [
                name.rpartition("/")[2] if name not in self.by_id else name
                for name in (one.source, *one.voice_clips)
            ]
            found += [parent for name in names if (parent := self.by_id.get(name)) and parent not in found]
        return found

    def speakers(self, clip: Clip) -> set[str]:
        return {name.casefold() for one in self(clip) for name in (one.speaker, one.voice)}

    def _content(self, clip: Clip) -> object:
        if storage.on_s3(clip.path):
            return self.files.stat(clip.path) or clip.path, clip.channel
        try:
            return hashlib.sha256(storage.read(clip.path)).digest(), clip.channel
        except OSError:
            return clip.path, clip.channel


@dataclass
class Guard:
    """Refuses whatever holds a test prompt."""

    tests: list[Clip]
    language: Language

    def __post_init__(self) -> None:
        self.prompts = {clip.prompt.casefold() for clip in self.tests} - {""}
        self.texts = {spoken(clip.text, self.language): clip.prompt or clip.id for clip in self.tests}
        self.by_opening: dict[tuple[str, ...], list[str]] = {}
        for text in self.texts:
            self.by_opening.setdefault(tuple(text.split()[:_QUOTED]), []).append(text)

    def quoted(self, text: str) -> str | None:
        """The test prompt that the text is, or has in it."""
        words = (said := spoken(text, self.language)).split()
        openings = (tuple(words[at : at + _QUOTED]) for at in range(len(words) - _QUOTED + 1))
        inside = (
            one
            for opening in openings
            for one in self.by_opening.get(opening, ())
            if f" {one} " in f" {said} "
        )
        return self.texts.get(said) or self.texts.get(next(inside, ""))

    def check_texts(self, texts: Iterable[str], file: str) -> None:
        for prompt in filter(None, map(self.quoted, texts)):
            raise UsageError(f"{file}: leak: it has the text of the test prompt {prompt!r}")

    def check_clips(self, clips: Iterable[Clip], lineage: Lineage) -> None:
        for clip in clips:
            for one in lineage(clip):
                listed = one.prompt if one.prompt.casefold() in self.prompts else None
                if prompt := listed or self.quoted(one.text):
                    road = "has" if one is clip else f"was made from {one.id!r}, which has"
                    raise UsageError(f"leak: the training clip {clip.id!r} {road} the test prompt {prompt!r}")

    def check_ngram(self, model: Model) -> None:
        if not ngram.is_arpa(model.name):
            self.check_texts(ngram.sentences(model.name, self.language), model.name)
            return
        file = ngram.arpa_file(model, self.language)
        order = max((size for size in range(3, 7) if next(ngram.grams(file, size), None)), default=0)
        wanted = {
            text: set(_grams(text, order)) for text in self.texts if order and len(text.split()) >= _RECITED
        }
        lacking = set().union(*wanted.values())
        for gram in ngram.grams(file, order) if lacking else ():
            lacking.discard(" ".join(gram).lower().replace("'", ""))
        for text in (text for text, grams in wanted.items() if not grams & lacking):
            raise UsageError(
                f"{model.name}: leak: it has every {order}-gram of the test prompt {self.texts[text]!r}"
            )


def _grams(text: str, order: int) -> Iterator[str]:
    words = text.split()
    return (" ".join(words[at : at + order]) for at in range(len(words) - order + 1))


def check_speaker(speaker: str, training: list[Clip], everyone: list[Clip], lineage: Lineage) -> None:
    own = {lineage.content(clip): clip for clip in everyone if clip.speaker == speaker}
    for clip in training:
        if speaker.casefold() in lineage.speakers(clip):
            raise UsageError(f"leak: the training clip {clip.id!r} comes from the held-out speaker {speaker}")
        for copied in filter(None, (own.get(lineage.content(one)) for one in lineage(clip))):
            raise UsageError(
                f"leak: the training clip {clip.id!r} has the audio of {speaker}'s {copied.id!r}"
            )


def familiar(model: Model, clips: list[Clip], language: Language) -> list[str]:
    """What a model of ours has met of these clips in its training."""
    if not (note := note_of(model)):
        return []
    speakers, texts = set(note.speakers), set(note.texts)
    heard = sorted({clip.speaker for clip in clips if clip.speaker and mark(clip.speaker) in speakers})
    read = sum(mark(spoken(clip.text, language)) in texts for clip in clips)
    return [f"the speech of {', '.join(heard)}"] * bool(heard) + [f"the text of {read} of the clips"] * bool(
        read
    )
