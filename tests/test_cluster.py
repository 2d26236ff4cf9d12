"""Pools, and faults under `ray job submit` on several nodes with the run on S3. The models are stand-ins."""

import json
import os
import signal
import time
from collections import Counter

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import speechmarkers
from benchmarks.cluster import finish, submit, upload
from benchmarks.servers import RayCluster, wait_for
from benchmarks.stand_ins import write_config
from speechmarkers import UsageError, storage
from speechmarkers.config import load_config
from speechmarkers.finished import Finished
from speechmarkers.pipeline.ledger import Ledger
from speechmarkers.pipeline.pools import Cluster, plan_pools
from speechmarkers.pipeline.routes import phases
from tests.builders import assert_same_tables

LENGTHS = [3 + number / 10 for number in range(24)]


def plan(nodes, largest=None, phase=-1, work=99, **settings):
    config = load_config(**settings)
    stages = phases(config)[phase]
    return plan_pools(
        {stage.name: work for stage in stages}, stages, Cluster(nodes, largest or nodes), config
    )


def told(*arguments, **settings):
    return [[str(pool) for pool in turn] for turn in plan(*arguments, **settings)]


def test_pools_are_sized_from_the_cluster():
    gpus = [{"CPU": 0}, {"CPU": 32, "GPU": 4}]
    assert told([{"CPU": 16}] * 2) == [
        ["tags, grammar, infilling, perplexity: 8 actors, each with 4 threads"]
    ]
    assert told([{"CPU": 16}], phase=-2, work=2) == [["clean: 2 actors, each with 4 threads"]]
    assert told(gpus, phase=-2) == [["clean: 4 actors, each with 1 GPU and 4 threads"]]
    assert told(gpus)[0][3] == "perplexity: 4 actors, each with 0.25 GPU and 2 threads"
    assert told(gpus[:1], gpus, phase=-2) == [["clean: 1 to 4 actors, each with 1 GPU and 4 threads"]]
    assert told(gpus, phase=-2, pools={"clean": {"gpus": 0.5}}) == [
        ["clean: 8 actors, each with 0.5 GPU and 4 threads"]
    ]
    with pytest.raises(UsageError, match="has no GPU"):
        plan([{"CPU": 2}], device="cuda")


def test_a_small_node_gets_two_actors_only_with_the_work_and_the_memory_for_them():
    def clean(gigabytes, **settings):
        [[pool]] = plan([{"CPU": 2, "memory": gigabytes * 1e9}], phase=-2, **settings)
        return pool.actors, pool.threads

    assert clean(8) == clean(24, preset="paper") == (2, 1)
    assert clean(5) == clean(8, preset="paper") == clean(8, work=3) == (1, 2)


@given(
    st.lists(
        st.fixed_dictionaries({"CPU": st.integers(1, 64), "GPU": st.integers(0, 8)}), min_size=1, max_size=4
    ),
    st.dictionaries(
        st.sampled_from(["tags", "grammar", "infilling", "perplexity"]),
        st.fixed_dictionaries(
            {},
            optional={
                "actors": st.integers(1, 99),
                "gpus": st.sampled_from([0, 0.3, 1]),
                "threads": st.integers(1, 99),
            },
        ),
    ),
    st.sampled_from(["small", "paper"]),
)
def test_the_pools_of_a_turn_always_fit_with_cores_to_spare(nodes, pools, preset):
    for turn in plan(nodes, pools=pools, preset=preset):
        assert sum(pool.most * pool.gpus for pool in turn) <= sum(node["GPU"] for node in nodes) + 1e-6
        assert sum(pool.most * pool.reserved_cpus for pool in turn) <= sum(node["CPU"] for node in nodes) / 2


def test_a_fatal_step_is_tried_alone_and_then_given_up():
    ledger = Ledger()
    assert ledger.begin(["good", "fatal"]) == ({}, ["good", "fatal"], [])
    assert ledger.begin(["good", "fatal"]) == ({}, ["good"], [])
    ledger.end({"good": "done"})
    assert [ledger.begin(["good", "fatal"])[1:] for _ in range(3)] == [(["fatal"], [])] * 2 + [
        ([], ["fatal"])
    ]


@pytest.fixture(scope="module")
def cluster(s3_server, tmp_path_factory):
    upload(s3_server, "corpus", LENGTHS)
    variables = s3_server.environment | {"SPEECHMARKERS_LEASE_SECONDS": "8"}
    with RayCluster(
        tmp_path_factory.mktemp("ray"), [{"num-cpus": 1, "num-gpus": 1}] * 2, variables
    ) as started:
        yield started


def calls(log, stage="clean"):
    lines = log.read_text().splitlines() if log.exists() else []
    return [call for call in map(json.loads, lines) if call["stage"] == stage]


def test_the_tables_are_an_undisturbed_runs_after_every_fault(cluster, s3, stand_ins, tmp_path):
    stand_ins = write_config(tmp_path, jobs=("acoustic", "clean", "tags"))
    calm = speechmarkers.analyze("s3://study/corpus", tmp_path / "calm", config=stand_ins, progress=False)
    run, log = "s3://study/faults", tmp_path / "calls"
    arguments = ["analyze", "s3://study/corpus", "--out", run, "--config", stand_ins]
    slow = {"latency": {"clean": 0.3}, "log": str(log)}

    def after_more_work():
        done = len(calls(log))
        return wait_for(lambda: calls(log)[done:], 200)[-1]

    job = submit(cluster, *arguments, **slow)
    os.kill(after_more_work()["pid"], signal.SIGKILL)
    with pytest.raises(UsageError, match="another job is working"):
        speechmarkers.rescore(run)
    after_more_work()
    for process in psutil.Process(cluster.nodes[0].pid).children(recursive=True):
        if process.cmdline()[1:3] == ["-m", "benchmarks.stand_ins"]:
            process.kill()
    assert job.communicate()[0] and job.returncode
    assert not storage.Files().stat(f"{run}/scores.parquet")

    wait_for(lambda: json.loads(storage.read(f"{run}/store/lease/1"))["until"] < time.time())
    finished = sum("/clean-" in file for file in storage.listing(f"{run}/store", deep=True))
    job = submit(cluster, *arguments, **slow, fatal=LENGTHS[0])
    after_more_work()
    cluster.lose(2)
    after_more_work()
    s3.drop_out()
    s3.__enter__()
    output = job.communicate(timeout=300)[0]
    assert "00000.wav: clean failed: its worker died 3 times" in output
    assert "Pool for clean: 2 actors" in output and "the cat" not in output
    about = Finished(run).about
    assert (about["counts"]["failed"], about["stages"]["clean"]["done"]) == (1, len(LENGTHS) - 1 - finished)

    finish(submit(cluster, "rescore", run, log=str(log)))
    assert_same_tables(run, calm.path)
    # Only what was in hand at a fault is done twice.
    heard = Counter(length for call in calls(log) for length in call["lengths"])
    assert set(heard) == set(LENGTHS) and heard.total() <= len(LENGTHS) + 6
