import pytest
from hypothesis import settings

import benchmarks.stand_ins
from benchmarks import servers
from benchmarks.sources import DATA
from tests.studies import interview, succeeds

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_speech():
    if not DATA.is_dir():
        pytest.skip(f"needs real speech in {DATA}; SPEECHMARKERS_DATA names another folder")


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """The config file of models that take no time."""
    benchmarks.stand_ins.install(monkeypatch.setattr)
    return benchmarks.stand_ins.write_config(tmp_path / "models")


@pytest.fixture(scope="session")
def no_network():
    if not servers.only_loopback():
        pytest.skip("starts servers, so it needs a network namespace with only loopback")


@pytest.fixture(scope="session")
def s3_server(no_network, tmp_path_factory):
    if not servers.WEED:
        pytest.skip("needs SeaweedFS's `weed` on the PATH or in .tools/bin")
    with servers.S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture
def clinic(tmp_path, stand_ins, monkeypatch):
    """The working folder, with the transcripts and the sheet of two patients in in/, and their run."""
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    interview("in/first.cha", "walrus")
    interview("in/second.cha", "trombone")
    (project / "in/sheet.csv").write_text(
        "id,file,speaker,group\nvisit-ann,first.cha,Annika01,Broca\nvisit-bob,second.cha,Bob,control\n"
    )
    succeeds(f"analyze in/sheet.csv --out run --config {stand_ins}")
    return project
