"""How the index forgets an erased person, in three steps."""

from speechmarkers import storage
from speechmarkers.pipeline.exclusion import forget_inputs, row_tag, shared_tag
from speechmarkers.pipeline.identity import content_of
from speechmarkers.pipeline.index import tag
from speechmarkers.pipeline.person import Person
from speechmarkers.pipeline.run_folder import RunFolder
from speechmarkers.pipeline.traces import Traces, others_corrections
from speechmarkers.pipeline.update import forget_unused_files


def keep_out(person: Person, folder: RunFolder, traces: Traces) -> None:
    """Tags their name and their files, so that no later call lets them in again."""
    index = folder.index
    listed = [
        said for intake in index.intakes for serial, said in intake.said.items() if serial in person.members
    ]
    theirs = [*listed, *(member.recording for member in person.members.values())]
    in_use = {file for one in person.others.values() for file in (one.recording.path, one.recording.turns)}
    files = {file for one in theirs for file in (one.path, one.turns) if file} - in_use
    contents = person.contents | {digest for file in files if (digest := folder.known_digest(file))}
    contents |= {digest for file in traces.outside if (digest := content_of(file, folder, remember=False))}
    contents -= {one.content for one in person.others.values()}
    index.erased |= {
        person.tag,
        *map(row_tag, theirs),
        *map(person.mark, [*person.ids, *person.contents]),
        *map(shared_tag, person.shared),
        *(tag("path", file) for file in [*files, *traces.outside]),
        *(tag("file", content) for content in contents),
    }


def retire(person: Person, folder: RunFolder) -> list[str]:
    """Takes them out of the tables and the inputs, but not yet out of the index. Gives the dropped inputs."""
    index, dropped = folder.index, []
    for member in (one for one in person.members.values() if not one.pruned):
        member.pruned = True
        index.done.pop(member.recording.id, None)
    for intake in index.intakes:
        theirs = [intake.said.pop(serial) for serial in person.members if serial in intake.said]
        dropped += forget_inputs(intake, theirs)
    index.intakes = [intake for intake in index.intakes if intake.said]
    return dropped


def strike_out(person: Person, folder: RunFolder) -> None:
    """The last step, since afterwards nothing can be found by their name."""
    index = folder.index
    index.corrections = others_corrections(person, folder)
    index.tracked = {
        name: one
        for name, one in index.tracked.items()
        if not (one.origin and person.owns(one.origin))
        if storage.is_absolute(name) or storage.stat(folder.full(name))
        if not person.is_in_name(name) or (one.origin and one.origin.content)
    }
    for member in person.others.values():
        member.speakers = [name for name in member.speakers if not person.is_named(name)]
        member.former_ids = [id for id in member.former_ids if id not in person.ids]
    index.members = {serial: one for serial, one in index.members.items() if serial not in person.members}
    index.speaker_labels.pop(person.tag, None)
    forget_unused_files(index)
