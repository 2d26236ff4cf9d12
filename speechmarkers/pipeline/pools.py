"""How many actors each model gets on a cluster, and which pools run at the same time."""

from dataclasses import dataclass
from itertools import groupby

from speechmarkers.config import PRESETS, Config, PoolSettings
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.stages import AUDIO, Stage

Node = dict[str, float]
_THREADS = 4
"""A model gains little from more, so a large machine gets more actors instead."""
_SMALL_BYTES, _OTHER_BYTES = 3e9, 10e9
"""The memory to allow an actor with the `small` preset's models, and with any others."""
_AMPLE = 4
"""Steps for each actor, from which they finish at about the same time."""
TASK_CPUS = 0.01
"""What a worker with no model reserves. Their number is bounded by the cores, not by this."""
_CPU_ONLY = ("vectors", "ngram")


@dataclass(frozen=True)
class Cluster:
    nodes: list[Node]
    largest: list[Node]
    """The nodes that it would have if its autoscaler added all that it may."""

    @property
    def cores(self) -> int:
        return max(int(sum(node.get("CPU", 0) for node in self.nodes)), 1)

    @property
    def with_cores(self) -> list[Node]:
        if not (nodes := [node for node in self.largest if node.get("CPU", 0) >= 1]):
            raise UsageError(
                "no node of the Ray cluster has a CPU for workers; start one with --num-cpus 2 or more"
            )
        return nodes


@dataclass(frozen=True)
class Pool:
    models: tuple[str, ...]
    actors: int
    most: int
    threads: int
    gpus: float

    @property
    def reserved_cpus(self) -> float:
        """Less than it uses. However tightly actors pack a node, they leave room for tasks."""
        return 0 if self.gpus else self.threads / 2 - 4 * TASK_CPUS

    def __str__(self) -> str:
        count = f"{self.actors}{f' to {self.most}' * (self.most > self.actors)} actor{'s' * (self.most > 1)}"
        each = (
            f"{self.gpus:g} GPU and " * bool(self.gpus) + f"{self.threads} thread{'s' * (self.threads > 1)}"
        )
        return f"{', '.join(self.models)}: {count}, each with {each}"


def plan_pools(
    work: dict[str, int], phase: list[Stage], cluster: Cluster, config: Config
) -> list[list[Pool]]:
    """Turns, each of pools that fit the cluster together. `work` counts each stage's steps."""
    models = [stage.name for stage in phase if stage.has_model and work.get(stage.name)]
    has_gpus = config.device != "cpu" and any(node.get("GPU") for node in cluster.largest)
    if models and config.device == "cuda" and not has_gpus:
        raise UsageError("the device is set to cuda, but the Ray cluster has no GPU and can't add one")
    on_gpu = [name for name in models if has_gpus and name not in _CPU_ONLY]
    # On cores, a phase's models share their actors: none waits for another, and each process starts once.
    own = [name for name in models if name in on_gpu or name in config.pools]
    groups = [(name,) for name in own] + [
        shared for shared in [tuple(n for n in models if n not in own)] if shared
    ]
    turns: list[list[Pool]] = [[]]
    for names in sorted(groups, key=lambda names: models.index(names[0])):
        share = int(100 / len(on_gpu)) / 100 if names[0] in on_gpu else 0
        pool = _sized(names, share, max(work[name] for name in names), cluster, config)
        if turns[-1] and not _fit([*turns[-1], pool], cluster.largest):
            turns.append([])
        turns[-1].append(pool)
    return turns


def share_out(group: list[Stage], pools: list[Pool]) -> list[tuple[tuple[str, ...], Pool | None]]:
    """Runs of stages with their pools. A GPU must not wait for other work; a pool on cores does it all."""
    owners = {name: pool for pool in pools for name in pool.models}
    rest = pools[0] if len(pools) == 1 and not pools[0].gpus else None
    runs = groupby(group, key=lambda stage: owners.get(stage.name, rest))
    shares = [(tuple(stage.name for stage in run), pool) for pool, run in runs]
    # Decoding stands apart, so that one recording's spans can go to several actors.
    decodes = shares[0][1] and any(AUDIO in stage.inputs for stage in group)
    return [((), None), *shares] if decodes else shares


def _sized(names: tuple[str, ...], share: float, work: int, cluster: Cluster, config: Config) -> Pool:
    wanted = next((one for name, one in config.pools.items() if name == names[0]), PoolSettings())
    gpus = share if wanted.gpus is None or not share else wanted.gpus
    fitting = [node for node in cluster.largest if node.get("GPU", 0) >= gpus] if gpus else cluster.with_cores
    if gpus:
        threads = max(min(_THREADS, *(int(node.get("CPU", 0) * gpus / node["GPU"]) for node in fitting)), 1)
    else:
        threads = _threads_on_cores(names, work, fitting, config)
    threads = min(
        wanted.threads or config.threads or threads, max(int(max(node.get("CPU", 0) for node in fitting)), 1)
    )

    def room(nodes: list[Node]) -> int:
        if gpus:
            return sum(int(node.get("GPU", 0)) * int(1 / gpus + 1e-6) for node in nodes)
        return sum(int(node.get("CPU", 0) // threads) for node in nodes)

    # A small model's default is one actor on each GPU, beside those of the phase's other models.
    beside = round(1 / share) if gpus and wanted.gpus is None else 1
    most = max(min(work, room(cluster.largest), wanted.actors or room(cluster.largest) // beside), 1)
    return Pool(names, max(min(most, wanted.actors or room(cluster.nodes) // beside), 1), most, threads, gpus)


def _threads_on_cores(names: tuple[str, ...], work: int, nodes: list[Node], config: Config) -> int:
    """A small node gets two actors, given the work and the memory. Ray's own processes keep interrupting,
    and the threads of one model all wait for the one that was interrupted."""
    cores = int(min(node["CPU"] for node in nodes))
    if cores >= 2 * _THREADS:
        return cores // (cores // _THREADS)
    small = all(getattr(config.models, name) == getattr(PRESETS["small", "en"], name) for name in names)
    half = max(cores // 2, 1)
    actors = [node["CPU"] // half for node in nodes]
    room = all(
        count * (_SMALL_BYTES if small else _OTHER_BYTES) <= node.get("memory", 0)
        for count, node in zip(actors, nodes, strict=True)
    )
    return half if room and work >= _AMPLE * sum(actors) and "corrector" not in names else cores


def _fit(pools: list[Pool], nodes: list[Node]) -> bool:
    """Only equal shares are sure to pack, so that no pool waits for ever for room."""
    on_cores = [pool for pool in pools if not pool.gpus]
    shares = {pool.gpus for pool in pools} - {0}
    taken = sum(pool.gpus * pool.most for pool in pools)
    return (
        len(on_cores) <= 1 and len(shares) <= 1 and taken <= sum(node.get("GPU", 0) for node in nodes) + 1e-6
    )
