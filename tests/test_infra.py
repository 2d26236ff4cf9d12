"""What can be checked of infra/ with no container engine, no cluster and no network."""

import json
import re
import shlex
import tomllib
from importlib import metadata

import kubernetes_validate
import pytest
import yaml
from packaging.requirements import Requirement

from speechmarkers.cli.app import app
from tools.check_gpu_image import ROOT, instructions

INFRA = ROOT / "infra"
CLUSTER, JOB, NIGHTLY, LAUNCHER = (
    yaml.safe_load((INFRA / f"{name}.yaml").read_text())
    for name in ("kuberay/cluster", "kuberay/job", "kuberay/nightly", "ray-cluster")
)
GUIDE = (ROOT / "docs/operating.md").read_text(encoding="utf-8")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
HEAD, WORKERS = CLUSTER["spec"]["headGroupSpec"], CLUSTER["spec"]["workerGroupSpecs"]
RAY_PODS = [group["template"]["spec"] for group in [HEAD, *WORKERS]]
NIGHTLY_POD = NIGHTLY["spec"]["jobTemplate"]["spec"]["template"]["spec"]
SUBMITTER = NIGHTLY_POD["containers"][0]
both_images = pytest.mark.parametrize("image", ["cpu", "gpu"])


def values(image, instruction):
    return [value for name, value in instructions(image) if name == instruction]


def parsed(words):
    assert words[0] == "speechmarkers"
    command, arguments, _ = app.parse_args(words[1:], exit_on_error=False, print_error=False)
    assert command.__name__ == words[1]
    return arguments.arguments


@both_images
def test_an_image_copies_only_what_exists_and_is_sent_to_the_builder(image):
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    sources = {source for value in values(image, "COPY") for source in value.split()[:-1]}
    assert rules[0] == "*"
    assert {f"!{source}" for source in sources} <= set(rules)
    assert all((ROOT / source).exists() for source in sources)
    assert {"speechmarkers", "pyproject.toml", PROJECT["readme"], *PROJECT["license-files"]} <= sources


@both_images
def test_an_image_fetches_its_models_as_the_user_that_the_pods_run_as(image):
    steps = instructions(image)
    (user,) = values(image, "USER")
    afterwards = " ".join(value for _, value in steps[steps.index(("USER", user)) :])
    assert parsed(shlex.split(re.search(r"speechmarkers download \S+", afterwards)[0] + " small"))
    for pod in [*RAY_PODS, NIGHTLY_POD]:
        assert pod["securityContext"]["runAsNonRoot"]
        assert "{runAsUser}:{runAsGroup}".format(**pod["securityContext"]) == user != "0:0"


@both_images
def test_an_image_reports_to_nobody(image):
    variables = dict(pair.split("=") for value in values(image, "ENV") for pair in value.split())
    off = ["HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION"]
    assert {variables[name] for name in off + ["VLLM_NO_USAGE_STATS"] * (image == "gpu")} == {"1"}
    assert variables["RAY_USAGE_STATS_ENABLED"] == "0"
    assert values(image, "WORKDIR")[-1] == variables["HOME"]
    assert "> ray_bootstrap_config.yaml" in values(image, "RUN")[-1]


@both_images
def test_an_image_has_a_compiler_before_it_installs_and_a_python_that_we_support(image):
    commands = " ".join(values(image, "RUN"))
    assert commands.index(" gcc ") < commands.index("uv pip install")
    assert set(re.findall(r"--extra (\w+)", commands)) <= set(PROJECT["optional-dependencies"])
    python = re.match(r"python:([\d.]+)", values(image, "FROM")[0])[1]
    assert python in Requirement(f"python{PROJECT['requires-python']}").specifier


def test_every_node_has_one_image_and_the_ray_that_the_tests_run_on():
    images = {container["image"] for pod in [*RAY_PODS, NIGHTLY_POD] for container in pod["containers"]}
    assert images == {LAUNCHER["docker"]["image"]}
    assert images.pop().endswith(f"/speechmarkers-gpu:{PROJECT['version']}")
    assert set(re.findall(r"speechmarkers-[cg]pu:([\d.]+)", GUIDE)) == {PROJECT["version"]}
    assert f"\nray=={CLUSTER['spec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert CLUSTER["spec"]["rayVersion"] == metadata.version("ray")


@pytest.mark.parametrize(
    "resource",
    [NIGHTLY, *({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": p} for p in RAY_PODS)],
    ids=["nightly", "head", "worker"],
)
def test_kubernetes_knows_every_field(resource):
    kubernetes_validate.validate(resource, "1.35", strict=True)
    misspelt = json.loads(json.dumps(resource).replace('"resources"', '"resource"'))
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, "1.35", strict=True)


def test_the_cluster_scales_its_gpu_workers_and_runs_no_model_on_its_head():
    assert CLUSTER["spec"]["enableInTreeAutoscaling"] is True
    assert HEAD["rayStartParams"]["num-cpus"] == "0"
    for group in WORKERS:
        assert group["minReplicas"] <= group["replicas"] < group["maxReplicas"]
        assert int(group["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"])
    for group in [HEAD, *WORKERS]:
        assert all(isinstance(value, str) for value in group["rayStartParams"].values())


def test_jobs_reach_the_cluster_with_its_token():
    name = CLUSTER["metadata"]["name"]
    variables = {variable["name"]: variable for variable in SUBMITTER["env"]}
    assert CLUSTER["spec"]["authOptions"] == {"mode": variables["RAY_AUTH_MODE"]["value"]}
    assert variables["RAY_AUTH_MODE"]["value"] == "token"
    assert variables["RAY_AUTH_TOKEN"]["valueFrom"]["secretKeyRef"] == {"name": name, "key": "auth_token"}
    assert f"http://{name}-head-svc:8265" in SUBMITTER["command"]
    assert JOB["spec"]["clusterSelector"] == {"ray.io/cluster": name}


def test_every_node_gets_s3_credentials_from_the_secret_that_the_guide_makes():
    for pod in RAY_PODS:
        (source,) = pod["containers"][0]["envFrom"]
        assert f"kubectl create secret generic {source['secretRef']['name']} " in GUIDE
    assert not any("AWS_SECRET" in file.read_text() for file in INFRA.rglob("*") if file.is_file())


def test_the_nightly_job_rescores_the_first_jobs_run_and_never_overlaps():
    first, nightly = parsed(shlex.split(JOB["spec"]["entrypoint"])), parsed(SUBMITTER["args"])
    assert first["out"].startswith("s3://")
    assert nightly["run"] == first["out"]
    assert nightly["norms"].startswith("s3://") and nightly["model"].startswith("s3://")
    assert NIGHTLY["spec"]["concurrencyPolicy"] == "Forbid"


def test_ray_takes_the_nightly_command_and_waits_for_its_job():
    from ray.dashboard.modules.job.cli import submit

    assert SUBMITTER["command"][:3] == ["ray", "job", "submit"]
    options = submit.make_context("submit", SUBMITTER["command"][3:] + SUBMITTER["args"]).params
    assert list(options["entrypoint"]) == SUBMITTER["args"]
    assert not options["no_wait"]


def test_every_command_in_the_guide_is_one_that_we_take():
    code = "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).replace("\\\n", " ")
    commands = re.findall(r"-- (?:python -m )?(speechmarkers .*)", code)
    assert len(commands) >= 3
    for command in commands:
        assert parsed(shlex.split(command, comments=True))


def test_the_launcher_file_meets_rays_schema_and_installs_nothing():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(json.loads(json.dumps(LAUNCHER)))
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []
    assert config["available_node_types"][config["head_node_type"]]["resources"]["CPU"] == 0


@pytest.mark.parametrize("role", ["head", "worker"])
def test_ray_takes_the_launchers_start_commands(role):
    from ray.scripts.scripts import start

    words = shlex.split(LAUNCHER[f"{role}_start_ray_commands"][-1])
    assert words[:2] == ["ray", "start"]
    assert start.make_context("start", words[2:]).params["head"] is (role == "head")
