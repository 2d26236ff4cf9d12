"""What a listing needs from the headers of CHAT files. A bad file has an empty one."""

from speechmarkers.corpora.chat import Header, read_chat_text, read_header
from speechmarkers.corpora.diagnoses import Labels
from speechmarkers.errors import BadRecording


def header_of(location: str) -> Header:
    try:
        return read_header(read_chat_text(location))
    except (BadRecording, FileNotFoundError, PermissionError):
        # Reading it for its turns will name the cause.
        return Header()


def participant_labels(header: Header) -> Labels:
    return header.labels.get(header.participant or "", {})
