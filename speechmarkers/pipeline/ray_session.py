"""Joins the user's Ray cluster, or starts an embedded Ray that stays on loopback."""

import logging
import os
import secrets
import site
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from speechmarkers.actors.hub import cache_folder
from speechmarkers.errors import UsageError
from speechmarkers.pipeline.pools import Cluster

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working folder, recordings included.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_TOKEN = secrets.token_hex(32)
"""One for the process, since Ray keeps the first that it reads."""
_UNBOUNDED = 64
"""Nodes to plan for in a group that has no limit."""


def in_ray_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


@contextmanager
def ray_session() -> Iterator[None]:
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
    elif (address := os.environ.get("RAY_ADDRESS") or _started_by_hand() or "local") != "local":
        with _environment(_PRIVATE), _started(address):
            yield
    else:
        with (
            tempfile.TemporaryDirectory(prefix="sm", ignore_cleanup_errors=True) as home,
            _embedded(Path(home)),
        ):
            yield


def data_settings() -> Any:
    """Ray Data's, with its own bars and notes turned off."""
    import ray.data

    settings = ray.data.DataContext.get_current()
    settings.enable_progress_bars = settings.print_on_execution_start = False
    # Ray 2.61 has no other way to limit retries.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    return settings


def cluster() -> Cluster:
    import ray
    from ray._private.state import state

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    groups = getattr(state.get_cluster_config(), "node_group_configs", [])
    possible = [
        dict(group.resources)
        for group in groups
        for _ in range(group.max_count if group.max_count >= 0 else _UNBOUNDED)
    ]
    grows = any(
        sum(node.get(kind, 0) for node in possible) > sum(node.get(kind, 0) for node in nodes)
        for kind in ("CPU", "GPU")
    )
    return Cluster(nodes, possible if grows else nodes)


def _started_by_hand() -> str | None:
    """The address that `ray start` left on this machine, if its cluster is still up."""
    note = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir(), "ray", "ray_current_cluster")
    if not note.is_file():
        return None
    with _environment(_PRIVATE):
        from ray._private.services import find_gcs_addresses

    address = note.read_text().strip()
    return address if address in find_gcs_addresses() else None


@contextmanager
def _embedded(home: Path) -> Iterator[None]:
    from huggingface_hub import constants

    # Without this file in its home folder, a Ray head asks the clouds' metadata addresses where it is.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    variables = {
        **_PRIVATE,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
        # With another home, the workers must be told where the user's things are.
        "HF_HOME": constants.HF_HOME,
        "HF_HUB_CACHE": constants.HF_HUB_CACHE,
        "SPEECHMARKERS_CACHE": str(cache_folder()),
        "PYTHONUSERBASE": site.getuserbase(),
        "AWS_CONFIG_FILE": os.environ.get("AWS_CONFIG_FILE") or str(Path.home() / ".aws/config"),
        "AWS_SHARED_CREDENTIALS_FILE": os.environ.get("AWS_SHARED_CREDENTIALS_FILE")
        or str(Path.home() / ".aws/credentials"),
        "HOME": str(home),
        "USERPROFILE": str(home),
    }
    with _environment(variables):
        from ray._private import ray_constants

        # Ray reads the variable once, and the caller may have imported it already.
        routable, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
        try:
            with _started("local", include_dashboard=False, object_store_memory=2**30):
                yield
        finally:
            ray_constants.ENABLE_RAY_CLUSTER = routable


@contextmanager
def _started(address: str, **settings: object) -> Iterator[None]:
    import ray
    import ray.data

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **settings)
    except ConnectionError as error:
        raise UsageError(f"no Ray cluster answers at {address}: {error}") from None
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
