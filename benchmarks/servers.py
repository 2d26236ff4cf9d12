"""An S3 server (SeaweedFS), an LLM's, and a Ray cluster of several nodes. Give them only loopback."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
WEED = shutil.which("weed") or shutil.which("weed", path=ROOT / ".tools" / "bin")


def only_loopback():
    routes = Path("/proc/net/route")
    return routes.exists() and all(line.startswith("lo\t") for line in routes.read_text().splitlines()[1:])


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {condition}")
        time.sleep(0.05)
    return found


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _start(command, log, **options):
    with log.open("a") as output:
        return subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)


def _kill(process):
    """With all that it started, whatever process groups they have made."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        for one in [parent := psutil.Process(process.pid), *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                one.kill()
    process.wait()


@contextmanager
def llm_server(model, log):
    """`transformers serve`, and the address of its API."""
    port = _free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    process = _start([BIN / "transformers", "serve", model, *options], Path(log))
    try:
        with socket.socket() as probe:
            wait_for(lambda: process.poll() is not None or not probe.connect_ex(("127.0.0.1", port)), 300)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        _kill(process)


class S3Server:
    """Has the bucket "study". `environment` is what a client needs."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.ports = {name: _free_port() for name in ("master", "volume", "filer", "s3")}
        self.grpc_ports = {name: _free_port() for name in self.ports}
        key, secret = "tester", secrets.token_hex(16)
        identity = {
            "name": key,
            "credentials": [{"accessKey": key, "secretKey": secret}],
            "actions": ["Admin"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3']}",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        from s3fs import S3FileSystem

        ports = [f"-{name}.port={port}" for name, port in self.ports.items()]
        ports += [f"-{name}.port.grpc={port}" for name, port in self.grpc_ports.items()]
        private = ["-ip=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        sizes = ["-master.volumeSizeLimitMB=2000", "-volume.max=20"]
        command = [WEED, "server", "-dir=.", "-s3", "-s3.config=s3.json", *ports, *private, *sizes]
        self.process = _start(command, self.folder / "log", cwd=self.folder)
        url, key, secret, *_ = self.environment.values()
        self.client = S3FileSystem(endpoint_url=url, key=key, secret=secret, use_listings_cache=False)
        wait_for(self._ready)
        return self

    def __exit__(self, *_):
        _kill(self.process)

    def drop_out(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def _ready(self):
        try:
            socket.create_connection(("127.0.0.1", self.ports["s3"]), 1).close()
            self.client.makedirs("study", exist_ok=True)
            self.client.pipe_file("study/ready", b"ready" * 1000)
        except OSError:
            return False
        return True


class RayCluster:
    """A head that does no work, and a node for each dict of options to `ray start`."""

    def __init__(self, folder, nodes, environment=None):
        self.folder, self.wanted, self.nodes = Path(folder), nodes, []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port, self.dashboard = _free_port(), _free_port()
        self.environment = (
            os.environ
            | (environment or {})
            | {
                "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
                "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
                "RAY_AUTH_TOKEN": secrets.token_hex(32),
                "RAY_health_check_period_ms": "1000",
            }
        )

    def __enter__(self):
        # Ray's sockets need a short path.
        self.temporary = Path(subprocess.check_output(["mktemp", "-d", "/tmp/rayXXXX"], text=True).strip())
        head = {"head": None, "port": self.port, "dashboard-port": self.dashboard, "num-cpus": 0}
        self._add(
            head | {"dashboard-host": "127.0.0.1", "disable-usage-stats": None, "temp-dir": self.temporary}
        )
        for options in self.wanted:
            self.add(options)
        return self

    def __exit__(self, *_):
        for node in reversed(self.nodes):
            _kill(node)
        shutil.rmtree(self.temporary, ignore_errors=True)

    def add(self, options):
        self._add({"address": f"127.0.0.2:{self.port}"} | options)

    def lose(self, number):
        _kill(self.nodes[number])

    def submit(self, *command, runtime_env=None, working_dir=ROOT):
        """Starts `ray job submit`, whose output is the job's."""
        settings = {"excludes": [".*", "benchmarks/work", "tests", "docs"]} | (runtime_env or {})
        options = [
            "--address",
            f"http://127.0.0.1:{self.dashboard}",
            "--runtime-env-json",
            json.dumps(settings),
        ]
        options += ["--working-dir", working_dir] * bool(working_dir)
        return subprocess.Popen(
            [BIN / "ray", "job", "submit", *options, "--", *command],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def counters(self):
        """Our lines of the head's Prometheus page."""
        token = {"Authorization": f"Bearer {self.environment['RAY_AUTH_TOKEN']}"}
        with closing(HTTPConnection("127.0.0.2", self.metrics, timeout=30)) as connection:
            connection.request("GET", "/metrics", headers=token)
            lines = connection.getresponse().read().decode().splitlines()
        return [line for line in lines if line.startswith("ray_speechmarkers_")]

    def _add(self, options):
        number = len(self.nodes)
        ports = {name: _free_port() for name in ("dashboard-agent-listen-port", "metrics-export-port")}
        workers = {"min-worker-port": 11_000 + 1000 * number, "max-worker-port": 11_999 + 1000 * number}
        options = (
            options
            | ports
            | workers
            | {"node-ip-address": f"127.0.0.{number + 2}", "object-store-memory": 2**30}
        )
        flags = [f"--{name}" + f"={value}" * (value is not None) for name, value in options.items()]
        log = self.folder / f"node-{number}.log"
        variables = self.environment | {"PYTHONUNBUFFERED": "1"}
        self.nodes.append(node := _start([BIN / "ray", "start", "--block", *flags], log, env=variables))
        self.metrics = ports["metrics-export-port"] if not number else self.metrics
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        if node.poll() is not None:
            raise RuntimeError(log.read_text())
