"""From recordings to finished analyses: what can stand as it is, and the jobs for the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from speechmarkers import storage
from speechmarkers.annotate.floor import floor_of
from speechmarkers.corpora.chat import is_chat
from speechmarkers.corpora.chat_writer import PARTICIPANT
from speechmarkers.corpora.pairs import stem
from speechmarkers.dialogue import Script
from speechmarkers.errors import BadRecording
from speechmarkers.pipeline.casting import cast
from speechmarkers.pipeline.checks import check_times, unreadable
from speechmarkers.pipeline.execute import Executor
from speechmarkers.pipeline.index import Correction, Done, Speaker
from speechmarkers.pipeline.job import Job
from speechmarkers.pipeline.listening import find_turns, finish_listening
from speechmarkers.pipeline.routes import hearing_route, phases, speaker_route, stages
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.stages import Context
from speechmarkers.pipeline.store import Shelf, corrections_facet, key_of
from speechmarkers.pipeline.transcripts import check_size_of
from speechmarkers.records import Recording

REASONS = (
    "its file was replaced",
    "its turns or transcript changed",
    "its transcript was corrected",
    "its participant, channel or tasks changed",
    "a setting, a model or a score changed",
)
"""One for each facet."""
_FEW = 200
"""For more shelves than this, it pays to ask first which of them exist."""


@dataclass
class Source:
    """A recording as this call finds it."""

    recording: Recording
    digest: str = ""
    turns_digest: str | None = None
    corrections: dict[str, Correction] = field(default_factory=dict)
    error: str | None = None
    speakers: list[tuple[Speaker, str | None]] = field(default_factory=list)
    """Each with the cause of its failure."""
    gone: str | None = None
    """A file of its that is out of reach, and is known by what it last held."""

    def facets(self, recipe: str) -> tuple[str, ...]:
        one = self.recording
        hints = (one.channel, one.tasks, one.participant, one.participant_at, one.turns and one.speaker)
        words = (self.turns_digest, one.turns and stem(one.path), one.human, one.text)
        corrected = corrections_facet({name: one.digest for name, one in self.corrections.items()})
        return self.digest, key_of(*words)[:8], corrected, key_of(*hints)[:8], recipe


def recipe_of(context: Context) -> str:
    """A digest of all that every recording's analysis depends on."""
    job = Job(Shelf("")).extended(list(stages(context.config).values()), context, {})
    versions = [stage.version for stage in stages(context.config).values()]
    return key_of(versions, job.keys)[:8]


def find_source(recording: Recording, folder: RunFolder, may_be_gone: bool) -> Source:
    source = Source(recording)

    def digest(location: str) -> str:
        try:
            return folder.digest(location)
        except OSError:
            if may_be_gone and (known := folder.known_digest(location)):
                source.gone = source.gone or location
                return known
            raise

    if recording.problem or not recording.file:
        return Source(recording, error=recording.problem or "the row names no file")
    try:
        source.digest = digest(recording.file)
        source.turns_digest = digest(recording.turns) if recording.turns else None
        if recording.turns and is_chat(recording.turns) and not source.gone:
            check_size_of(recording.turns, folder)
    except OSError as error:
        return Source(recording, error=unreadable(recording, error))
    except BadRecording as error:
        return Source(recording, error=str(error))
    return source


def hearing_job(source: Source, context: Context) -> Job:
    one = source.recording
    # Only an RTTM file may hold the turns of several recordings, which their names tell apart.
    name = stem(one.path) if (one.turns or "").lower().endswith(".rttm") else ""
    given = {
        "path": one.path,
        "channel": one.channel,
        "turns_file": one.turns,
        "stem": name,
        "text": one.text,
    }
    job = Job(Shelf(f"{context.store}/{source.digest}"))
    return job.extended(
        hearing_route(one, context.config), context, given, path=source.digest, turns_file=source.turns_digest
    )


def analyse_all(sources: list[Source], execute: Executor, count: str = "") -> None:
    """Leaves each source with its speakers, or with an error."""
    context = execute.context
    surveying, _, _, *later = phases(context.config)
    jobs = [hearing_job(source, context) for source in sources]
    shelves = list({job.shelf for job in jobs})
    if len(shelves) > _FEW:
        there = storage.subfolders(context.store)
        shelves = [shelf for shelf in shelves if shelf.folder in there]
    names = dict(zip(shelves, storage.at_once(Shelf.names, shelves), strict=True))
    for job in jobs:
        job.stored = names.setdefault(job.shelf, set())
    execute(f"Checking files{count}", jobs, [surveying])
    list(storage.at_once(Job.read_survey, jobs))
    find_turns(f"Listening{count}", jobs, execute)
    rows = list(
        storage.at_once(lambda both: _rows(both[0], both[1], context), zip(sources, jobs, strict=True))
    )
    title = "Transcribing" if context.config.transcriber else "Scoring"
    row_jobs = [job for found in rows for _, job in found]
    finish_listening(f"Listening to each channel{count}", row_jobs, execute)
    execute(f"{title}{count}", row_jobs, later)
    for source, found in zip(sources, rows, strict=True):
        source.speakers = [(speaker, job.error) for speaker, job in found]


def done_of(source: Source, recipe: str) -> Done | None:
    """None if anything failed, since the next call must try again."""
    if source.error or any(error for _, error in source.speakers):
        return None
    return Done(source.facets(recipe), [speaker for speaker, _ in source.speakers])


def _rows(source: Source, heard: Job, context: Context) -> list[tuple[Speaker, Job]]:
    try:
        source.error = heard.error
        return [] if heard.error else list(_speakers(source, heard, context))
    except (BadRecording, OSError) as error:
        source.error = str(error)
        return []


def _speakers(source: Source, heard: Job, context: Context) -> Iterator[tuple[Speaker, Job]]:
    recording = source.recording
    turns = heard.name("turns") if "turns" in heard.route else None
    script = heard.shelf.get(turns, Script) if turns else Script([])
    if heard.survey:
        check_times(recording, heard.survey.seconds)
    voices = _voices(source, script) if turns else [None]
    for voice in voices:
        chosen = len(voices) == 1
        name, correction = _correction(source, voice, chosen, script)
        given = {
            "tasks": recording.tasks,
            "text": recording.text,
            "script": turns,
            "voice": voice,
            "keep": False,
        }
        floor = voice and key_of(floor_of(script, voice, context.config.spoken))
        if correction:
            keep = correction.acoustic == acoustic_key(heard, context)
            given |= {"script": correction.script, "voice": PARTICIPANT, "keep": keep}
        route = speaker_route(recording, bool(correction), context.config)
        if channel := script.channels.get(voice or ""):
            # The row is then the very one that `--channel` gives.
            alone = hearing_job(replace(source, recording=replace(recording, channel=channel)), context)
            job = replace(alone, stored=heard.stored).extended(route, context, given)
        else:
            job = heard.extended(route, context, given, floor=floor)
        if correction and recording.path and "acoustic" not in heard.route:
            job.error = f"corrections/{name} can't be timed by Whisper alone; transcribe with both models"
        if correction and correction.shelf != source.digest:
            job.error = (
                f"its file was replaced after it was corrected; if corrections/{name} still fits, name it "
                "with `rescore --corrections`, and otherwise delete it"
            )
        kind = (
            "corrected" if correction and not recording.human else "human" if recording.human else "automatic"
        )
        yield (
            Speaker(
                voice,
                chosen,
                kind,
                f"{source.digest}/{job.name(route[-1].role)}",
                script.labels.get(voice or "", {}),
                None if correction else script.doubt,
                name or None,
                channel,
            ),
            job,
        )


def _voices(source: Source, script: Script) -> list[str | None]:
    """A participant's correction says who they are, also where a later release finds other voices."""
    recording = source.recording
    unheard = [
        one.voice for one in source.corrections.values() if one.chosen and one.voice not in script.speakers
    ]
    if recording.participant and recording.participant in unheard:
        return [recording.participant]
    voices: list[str | None] = [*cast(script, recording)]
    if not recording.turns and len(script.speakers) < 2:
        return [None]
    return unheard[:1] if unheard and len(voices) > 1 else voices


def _correction(
    source: Source, voice: str | None, chosen: bool, script: Script
) -> tuple[str, Correction | None]:
    """A participant's correction stays theirs when the turns come to name their voice otherwise."""
    found = [(name, one) for name, one in source.corrections.items() if one.voice == voice]
    if chosen:
        found += [
            (name, one)
            for name, one in source.corrections.items()
            if one.chosen and one.voice not in script.speakers
        ]
    return next(iter(found), ("", None))


def acoustic_key(heard: Job, context: Context) -> str:
    return key_of(heard.keys.get("acoustic"), context.config.method)
