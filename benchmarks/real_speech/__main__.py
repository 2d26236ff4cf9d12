"""Accuracy on real speech against people's labels, beside WhisperX and plain Whisper.

export SPEECHMARKERS_CORPORA=corpora WHISPERX_PYTHON=whisperx-venv/bin/python
python -m benchmarks.real_speech tune --name after --beside before --worst 10
"""

import argparse
from functools import partial

from benchmarks.real_speech import figures, sets, systems
from benchmarks.running import print_table


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["tune", "report"], help="choose thresholds on `tune` only")
    parser.add_argument("--sets", nargs="+", choices=list(sets.SETS), default=list(sets.SETS))
    parser.add_argument("--whole", action="store_true", help="every clip of the part, not a sample")
    parser.add_argument("--name", default="speechmarkers", help="keep our results under this name")
    parser.add_argument("--beside", nargs="+", default=[], help="names of kept results to show too")
    parser.add_argument("--worst", type=int, default=0, help="print each set's worst transcripts")
    return parser.parse_args()


def tables(clips):
    """Each table's title, the field of a result that it needs, and its rows: a label, clips and a figure."""

    def having(label):
        return {name: own for name, own in clips.items() if getattr(own[0], label) not in (None, {})}

    def by_set(label, figure):
        return [(f"{name} ({len(own)} clips)", own, figure) for name, own in having(label).items()]

    yield "WER (deletions, insertions)", "text", by_set("text", figures.word_error_rate)
    title = "Speech left untranscribed; clips with half or more of it; clips taken for another language"
    yield title, "untranscribed", by_set("text", figures.untranscribed)
    rows = [
        (
            f"{kind} ({sum(clip.flags[kind] for clip in own)} clips)",
            own,
            partial(figures.disfluency, kind=kind),
        )
        for own in having("flags").values()
        for kind in own[0].flags
    ]
    yield "Disfluencies in stuttering, by clip: F1 (recall, precision)", "kinds", rows
    yield "Pauses: F1 (recall, precision); length error", "pauses", by_set("pauses", figures.pauses)
    yield "Word boundaries: mean error", "words", by_set("words", figures.boundaries)
    title = "Who speaks: right number of voices; words to the right speaker; the same in the worst clip"
    yield title, "voices", by_set("turns", figures.who_speaks)
    rows = [
        (score, own, partial(figures.agreement_with_experts, score=score))
        for own in having("rating").values()
        for score in systems.ACOUSTIC_SCORES
    ]
    yield "Agreement with experts' pronunciation scores: r by speaker", "scores", rows


def print_figures(title, field, rows, results):
    def pairs(own, of_system):
        """None unless the system has this kind of result, and for every clip."""
        found = [(clip, of_system.get(str(clip.file), {})) for clip in own]
        return found if all(field in result for _, result in found) else None

    columns = {name: one for name, one in results.items() if any(pairs(own, one) for _, own, _ in rows)}
    cells = [
        [label, *(figure(found) if (found := pairs(own, one)) else "not run" for one in columns.values())]
        for label, own, figure in rows
    ]
    if columns:
        print_table(title, ["", *columns], cells)


def print_worst(clips, count, ours, others):
    for name, own in clips.items():
        scored = [clip for clip in own if clip.text is not None]
        scored.sort(key=lambda clip: -figures.word_edits(clip, ours[str(clip.file)])[:3].sum())
        for clip in scored[:count]:
            result = ours[str(clip.file)]
            print(f"\n{name}: {clip.file.name}\n  truth: {clip.text.strip()}")
            print(f"  ours: {result['text']}\n  heard: {result['heard']}")
            for system, results in others.items():
                if str(clip.file) in results:
                    print(f"  {system}: {results[str(clip.file)]['text'].strip()}")


def main():
    options = arguments()
    clips = {name: sets.load(name, options.part, options.whole) for name in options.sets}
    every_clip = [clip for own in clips.values() for clip in own]
    systems.run_ours_on(options.name, options.part, every_clip)
    for peer in systems.PEERS.values():
        systems.run_peer_on(peer, every_clip)
    ours = systems.kept(options.name)
    others = {name: systems.kept(name) for name in options.beside}
    others |= {name: systems.kept(peer) for name, peer in systems.PEERS.items()}
    for table in tables(clips):
        print_figures(*table, {options.name: ours} | others)
    print_worst(clips, options.worst, ours, others)


if __name__ == "__main__":
    main()
