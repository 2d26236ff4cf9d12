"""Who speaks when, from a file: RTTM, Praat's TextGrid, captions or CHAT."""

import codecs
import io
import os
import posixpath
from dataclasses import replace

from speechmarkers import storage
from speechmarkers.annotate.normalise import plain, written_words
from speechmarkers.corpora.captions import read_captions
from speechmarkers.corpora.chat import MAX_MEGABYTES, is_chat, read_chat, read_chat_text
from speechmarkers.corpora.roles import is_interviewer, participant_among
from speechmarkers.corpora.rttm import read_rttm
from speechmarkers.corpora.textgrid import read_textgrid
from speechmarkers.corpora.typed import typed_lines
from speechmarkers.dialogue import Script, Token, Utterance
from speechmarkers.errors import BadRecording
from speechmarkers.languages import Language
from speechmarkers.records import Kind

CAPTION_SUFFIXES = (".vtt", ".srt")
TURNS_SUFFIXES = (".rttm", ".textgrid", ".cha", *CAPTION_SUFFIXES)
TURNS_ENDINGS = ".rttm, .TextGrid, .vtt, .srt or .cha"


def read_turns(location: str, stem: str, language: Language) -> Script:
    """`stem` picks the recording's lines out of an RTTM file that covers several."""
    try:
        if is_chat(location):
            return read_chat(read_chat_text(location), language)
        text = turns_text(location)
        if location.lower().endswith(".rttm"):
            return _script(read_rttm(text, stem))
        if location.lower().endswith(CAPTION_SUFFIXES):
            return _script(read_captions(text))
        return _script(read_textgrid(text))
    except BadRecording as error:
        raise BadRecording(f"{posixpath.basename(location)}: {error}") from None


def turns_text(location: str) -> str:
    with storage.peek(location) as file:
        if file.seek(0, os.SEEK_END) > MAX_MEGABYTES * 2**20:
            raise BadRecording(f"larger than the limit of {MAX_MEGABYTES} MB for a turns file")
    content = storage.read(location)
    if content.startswith(b"ooBinaryFile"):
        raise BadRecording('a binary TextGrid; in Praat, choose "Save as text file"')
    # Praat saves as UTF-16 whatever is not ASCII.
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)) else "utf-8-sig"
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeDecodeError:
        raise BadRecording("not UTF-8 text; save it as UTF-8") from None


def typed_script(text: str, language: Language) -> Script:
    """The turns of a sheet's text, by its speakers' labels. They have no times yet."""
    utterances = [
        Utterance(
            line.speaker, tokens=[_token(word, language) for word in written_words(line.text, language)]
        )
        for line in typed_lines(text)
    ]
    try:
        return replace(_script(utterances), worded=True)
    except BadRecording as error:
        raise BadRecording(f"its `text`: {error}") from None


def _token(written: str, language: Language) -> Token:
    text = plain(written)
    return Token(text, written, Kind.FILLER if language.filler.fullmatch(text) else Kind.WORD)


def _script(utterances: list[Utterance]) -> Script:
    """In the order of time, with one spelling for each speaker, and the participant if the names tell."""
    spellings: dict[str, str] = {}
    utterances = [
        replace(one, speaker=spellings.setdefault(one.speaker.casefold(), one.speaker))
        for one in sorted(utterances, key=lambda one: one.time.start if one.time else 0)
    ]
    if not (speakers := list(spellings.values())):
        raise BadRecording("it marks no speech")
    if all(map(is_interviewer, speakers)):
        raise BadRecording("it marks only the interviewer's turns; mark the participant's")
    return Script(utterances, participant=participant_among(speakers))
