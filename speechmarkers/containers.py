"""What the bytes of a media file show, and FFmpeg doesn't report."""

import io
import re
from collections.abc import Iterator
from typing import IO, Literal

from speechmarkers.errors import BadRecording

TAG_BYTES = 8192
"""Tags and padding that follow the sound are no larger than this."""
_CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")
_BARE_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_OGG_HEADER_BYTES = 27
_MATROSKA, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_LARGEST_SIZE = 0xFFFFFFFF

ByteOrder = Literal["little", "big"]


class Reader(io.RawIOBase):
    """A file with a position of its own, so that its tracks can be read side by side.

    A recorder that crashes leaves a header that covers only part of the sound, and FFmpeg stops where the
    header says. Read through this, the header covers all of it.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.position = file, 0
        self.name = getattr(file, "name", "")
        self.size = file.seek(0, io.SEEK_END)
        self.repairs = _repairs(self)

    def at(self, start: int, count: int) -> bytes:
        """The file's own bytes. Those before its beginning are left out."""
        self.file.seek(max(start, 0))
        return self.file.read(count + min(start, 0))

    def read(self, size: int = -1) -> bytes:
        found = bytearray(self.at(self.position, size))
        for place, value in self.repairs.items():
            if 0 <= place - self.position < len(found):
                found[place - self.position] = value
        self.position += len(found)
        return bytes(found)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        self.position = max(origin + offset, 0)
        return self.position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def ends_early(file: Reader) -> bool:
    """FFmpeg takes a WAV, Matroska or Ogg file's length from what is there, not from what should be."""
    head = file.at(0, 8)
    if head.startswith(b"RIFF"):
        # A recorder that can't go back to the header leaves the largest size there.
        return file.size + 4096 < int.from_bytes(head[4:], "little") < 0x7FFF0000
    if head.startswith(_MATROSKA):
        return file.size + 4096 < _matroska_end(file.at(0, 256))
    if not head.startswith(b"OggS"):
        return False
    tail = file.at(file.size - 2**16, 2**16)
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < _OGG_HEADER_BYTES or not 0 <= len(page) - _ogg_page_size(page) < TAG_BYTES


def ogg_pages_are_missing(file: Reader) -> bool:
    """Each page follows the last with no bytes between, and has the next number of its stream."""
    place = 0
    numbers: dict[bytes, int] = {}
    while (page := file.at(place, _OGG_HEADER_BYTES + 255)).startswith(b"OggS"):
        stream, number = page[14:18], int.from_bytes(page[18:22], "little")
        if len(page) < _OGG_HEADER_BYTES or number > numbers.get(stream, number) + 1:
            return True
        numbers[stream] = number
        place += _ogg_page_size(page)
    return file.size - place > TAG_BYTES


def states_its_length(file: Reader, first_byte: int) -> bool:
    """Whether a bare stream has a header frame, and that frame covers more than the first of joined files."""
    header = file.at(first_byte - 1500, 1500)
    if not (found := re.search(rb"(?:Xing|Info).{8}(.{4})", header, re.DOTALL)):
        return b"VBRI" in header
    # Past this size, FFmpeg ignores the header frame.
    return file.size - first_byte <= int.from_bytes(found[1]) * 17 / 16


def _matroska_end(head: bytes) -> int:
    """Where its segment ends. 0 for a live recording, which doesn't say."""
    before, _, rest = head.partition(_MATROSKA_SEGMENT)
    if not rest:
        return 0
    # The size's leading zeros give its width, and a size of all ones is unknown.
    width = 9 - rest[0].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return 0 if size == unknown else len(before) + len(_MATROSKA_SEGMENT) + width + size


def _ogg_page_size(page: bytes) -> int:
    header = _OGG_HEADER_BYTES + page[26]
    return header + sum(page[_OGG_HEADER_BYTES:header])


def _repairs(file: Reader) -> dict[int, int]:
    """By position, the bytes that make the header's size of the sound reach the end of the file."""
    kind = file.at(0, 4)
    if kind not in (b"RIFF", b"RF64", b"FORM"):
        return {}
    order: ByteOrder = "big" if kind == b"FORM" else "little"
    start = next((start for name, start in _chunks(file, order) if name in (b"data", b"SSND")), None)
    if start is None:
        return {}
    # RF64 keeps the size in its first chunk, in 64 bits.
    place, width = (28, 8) if kind == b"RF64" else (start - 4, 4)
    end = start + int.from_bytes(file.at(place, width), order)
    # Not every writer pads a chunk of odd size, as it should.
    if not (_is_sound(file, end, order) and _is_sound(file, end + end % 2, order)):
        return {}
    size = file.size - start if kind == b"RF64" else min(file.size - start, _LARGEST_SIZE)
    return dict(enumerate(size.to_bytes(width, order), place))


def _chunks(file: Reader, order: ByteOrder) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name, and where its content starts."""
    place = 12
    while len(header := file.at(place, 8)) == 8 and any(header):
        yield header[:4], place + 8
        size = int.from_bytes(header[4:], order)
        place += 8 + size + size % 2


def _is_sound(file: Reader, place: int, order: ByteOrder) -> bool:
    """Whether the bytes from here on are samples, and not a further chunk or a tag."""
    header = file.at(place, 12)
    if len(header) < 8 or header.startswith(_BARE_TAGS):
        return False
    if header.startswith(b"RIFF") and header.endswith(b"WAVE"):
        raise BadRecording("it is several WAV files in one; join them with an audio editor instead")
    fits = place + int.from_bytes(header[4:8], order) <= file.size
    return not (fits and _CHUNK_NAME.fullmatch(header[:4]))
