"""Sheets of short recordings with their text."""

import io
import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

import av
import numpy as np

from speechmarkers import audio, storage
from speechmarkers.corpora.grid import SHEET_SUFFIXES
from speechmarkers.corpora.ids import with_ids
from speechmarkers.corpora.sheet import read_sheet
from speechmarkers.corpora.typed import spoken_text
from speechmarkers.errors import BadRecording, UsageError
from speechmarkers.learn.options import Filters, filters_of
from speechmarkers.records import RATE, Label, Recording

Sheets = storage.Given | Iterable[storage.Given]
_SPLITS = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["dev", "val", "valid", "validation"], "dev")


@dataclass(frozen=True)
class Clip:
    id: str
    path: str
    speaker: str
    text: str
    group: str = ""
    prompt: str = ""
    split: str = ""
    channel: int | None = None
    augmentation: str = ""
    source: str = ""
    """The id of the clip that it was made from."""
    voice: str = ""
    """The speaker whose voice it was given."""
    voice_clips: tuple[str, ...] = ()
    """The ids of the clips that the voice was taken from."""

    @property
    def is_control(self) -> bool:
        return self.group.casefold() in ("control", "controls", "healthy")

    @property
    def recording(self) -> Recording:
        return Recording(self.id, self.path, self.speaker or None, self.channel)

    def samples(self) -> np.ndarray:
        """Mono and at the standard level, as a recogniser gets it."""
        survey = audio.survey(self.path, self.channel)
        if len(survey.spans) > 1:
            raise BadRecording("longer than the five minutes that a clip may last")
        return next(audio.spans(self.path, survey)).samples


def read_clips(sheets: Sheets, where: Filters = ()) -> list[Clip]:
    given = storage.several(sheets)
    clips: dict[str, Clip] = {}
    for sheet in dict.fromkeys(map(storage.locate, given)):
        if not sheet.lower().endswith(SHEET_SUFFIXES):
            raise UsageError(f"{sheet}: a sheet of clips is a CSV, TSV or xlsx file, with `file` and `text`")
        rows = read_sheet(sheet, storage.Files(), human=True)
        for row in with_ids([(row, posixpath.dirname(sheet)) for row in rows]):
            cells = {name: _cell(value) for name, value in row.labels.items()}
            if _matches(sheet, cells | {"id": row.id, "speaker": row.speaker or ""}, filters_of(where)):
                clip = _clip(sheet, row, cells)
                if clips.setdefault(clip.id, clip) != clip:
                    raise UsageError(f"{sheet}: another sheet has a clip {clip.id!r} too")
    if not clips:
        raise UsageError(
            f"{given[0]}: no row has {' and '.join(filters_of(where))}" if given else "name a sheet"
        )
    return list(clips.values())


def for_training(clips: list[Clip]) -> list[Clip]:
    if not (found := [clip for clip in clips if clip.split in ("", "train")]):
        raise UsageError("every clip's `split` keeps it out of training")
    return found


def flac(samples: np.ndarray) -> bytes:
    scaled = (samples * min(1, 0.99 / max(float(np.abs(samples).max()), 1e-9))).astype(np.float32)
    with av.open(content := io.BytesIO(), "w", format="flac") as container:
        stream = container.add_stream("flac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(scaled[None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


def _cell(value: Label) -> str:
    """As typed, without the mark that kept it from being a formula."""
    text = f"{value:.15g}" if isinstance(value, float) else value or ""
    return re.sub(r"^'(?=[-=+@])", "", text)


def _matches(sheet: str, cells: dict[str, str], filters: list[str]) -> bool:
    wanted: dict[str, set[str]] = {}
    for column, equals, values in (one.partition("=") for one in filters):
        if not equals or (column := column.strip().casefold()) not in cells:
            raise UsageError(
                f"{sheet}: --where takes COLUMN=VALUE, with one of the columns {', '.join(cells)}"
            )
        wanted.setdefault(column, set()).update(value.strip().casefold() for value in values.split(","))
    return all(cells[column].casefold() in values for column, values in wanted.items())


def _clip(sheet: str, row: Recording, cells: dict[str, str]) -> Clip:
    text = spoken_text(_cell(row.text))
    if not (row.path and text):
        raise UsageError(f"{sheet}: the clip {row.id!r} has no `{'text' if row.path else 'file'}`")
    if (split := cells.get("split", "").casefold()) not in _SPLITS:
        raise UsageError(f"{sheet}: the `split` of {row.id!r} is {split!r}, and not train, dev or test")
    try:
        references = tuple(map(str, json.loads(cells.get("voice_clips") or "[]")))
    except (ValueError, TypeError):
        raise UsageError(f'{sheet}: the `voice_clips` of {row.id!r} are not a list like ["a", "b"]') from None
    return Clip(
        _cell(row.id),
        row.path,
        _cell(row.speaker),
        text,
        cells.get("group", ""),
        cells.get("prompt") or cells.get("prompt_id", ""),
        _SPLITS[split],
        row.channel,
        cells.get("augmentation", ""),
        cells.get("source", ""),
        cells.get("voice", ""),
        references,
    )
