"""Every test gets a scratch home, and no way to name the real one."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.daemon import Recall
from support.engine import Engine
from support.hooks import Project
from support.transcripts import Claude

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

_LEADS_ELSEWHERE = (
    *("XDG_", "RECALL_", "DBUS_", "NOTIFY_SOCKET", "AWS_"),
    *("CLAUDE", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_", "OPENCODE_"),
)


# These start many processes, a browser or an agent's client, or index the real transcripts.
SLOW = """access api_schema claude_code config daemon damage doctor examples forget import
    known_secrets leaks limits links meaning memory other_clients page promotion quality recovery
    rules_in_claude_code secrets setup setup_agents setup_service sign_in sync_commands sync_s3
    sync_versioned_bucket team_commands"""


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow suites")


def pytest_ignore_collect(collection_path, config):
    """A file that is named on the command line is run all the same."""
    is_slow = collection_path.stem.removeprefix("test_") in SLOW.split()
    return True if is_slow and not config.getoption("--all") else None


def scratch_environment(home):
    return {
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / "claude"),
        "RECALL_HOME": str(home / "recall"),
        "RECALL_PORT": "0",
        "RECALL_MANAGED_SETTINGS_DIR": str(home / "managed"),
        "TZ": "UTC",
    }


def pytest_configure(config):
    """Cover collection and fixtures of wider scope too."""
    scratch = tempfile.TemporaryDirectory(prefix="recall-tests-")
    config.add_cleanup(scratch.cleanup)
    for name in list(os.environ):
        if name.startswith(_LEADS_ELSEWHERE) and name != "RECALL_TEST_WEED":
            del os.environ[name]
    os.environ.update(scratch_environment(Path(scratch.name)))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name, value in scratch_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    return tmp_path


@pytest.fixture
def claude(home):
    return Claude(home / "claude")


@pytest.fixture
def engine(home, claude):
    with Engine(home / "engine", claude.root) as engine:
        yield engine


@pytest.fixture
def recall(home):
    with Recall(scratch_environment(home)) as recall:
        yield recall


@pytest.fixture(scope="module")
def shared_recall(tmp_path_factory):
    """One daemon for a module whose tests only ask. Write to its `claude` first."""
    with Recall(scratch_environment(tmp_path_factory.mktemp("home"))) as recall:
        yield recall


@pytest.fixture(scope="module")
def http(shared_recall):
    """Its daemon distils only when it is told to."""
    shared_recall.folder.mkdir(exist_ok=True)
    (shared_recall.folder / "config.toml").write_text("[memory]\ndistil = false")
    with shared_recall.http() as http:
        yield http


@pytest.fixture
def project(shared_recall, http):
    return Project(shared_recall, http)
