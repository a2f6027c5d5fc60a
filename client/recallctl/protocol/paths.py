"""Where recall keeps its files. Paths are strings because pathlib is slow to import."""

import os

from recallctl.protocol.agents import AGENTS

PathLike = str | os.PathLike[str]
PROJECT_VARIABLE = "RECALL_PROJECT_DIR"  # for an MCP server that is started in another folder
MODEL_CALL_VARIABLE = "RECALL_MODEL_CALL"  # set for the model command, whose hooks stay silent


class Home:
    """Everything under one folder, `RECALL_HOME` by default; or else in the platform's folders."""

    def __init__(self, folder: PathLike | None = None) -> None:
        chosen = folder or os.environ.get("RECALL_HOME")
        self.chosen = os.path.abspath(os.path.expanduser(chosen)) if chosen else None
        # Every query needs this one, so it is worked out without platformdirs.
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self.run = os.path.join(self.chosen or os.path.join(state, "recall"), "run")
        self.endpoint = os.path.join(self.run, "endpoint.json")
        self.daemon_lock = os.path.join(self.run, "daemon.lock")
        self.start_lock = os.path.join(self.run, "start.lock")
        self.start_failure = os.path.join(self.run, "start-failure.txt")
        self.log = os.path.join(self.run, "recalld.log")

    @property
    def data(self) -> str:
        if self.chosen:
            return self.chosen
        from platformdirs import user_data_dir

        return user_data_dir("recall")

    @property
    def config(self) -> str:
        if self.chosen:
            return os.path.join(self.chosen, "config.toml")
        from platformdirs import user_config_dir

        return os.path.join(user_config_dir("recall"), "config.toml")

    @property
    def last_good_config(self) -> str:
        return os.path.join(self.data, "last-good-config.toml")

    @property
    def archive(self) -> str:
        return os.path.join(self.data, "archive")

    @property
    def index(self) -> str:
        return os.path.join(self.data, "index.db")

    @property
    def state(self) -> str:
        return os.path.join(self.data, "state.db")

    @property
    def token(self) -> str:
        return os.path.join(self.data, "token")

    def create(self) -> None:
        for folder in (self.data, self.run):
            os.makedirs(folder, 0o700, exist_ok=True)
            if (mode := os.stat(folder).st_mode) & 0o077:
                os.chmod(folder, mode & 0o700)


def full_path(path: PathLike) -> str:
    """Return a path that means the same to the daemon, which has no current folder."""
    path = os.fspath(path)
    if not path or path[1:3] in (":\\", ":/") or path.startswith("\\\\"):
        return path  # none, or one that was recorded on Windows
    path = os.path.expanduser(path)
    try:
        return os.path.abspath(path)
    except FileNotFoundError:  # the current folder has been deleted
        return os.path.normpath(os.path.join(os.environ.get("PWD", "/"), path))


def named_root(agent: str) -> str | None:
    """Return the root that the agent's own variable names, if it is set."""
    named, inside = os.environ.get(AGENTS[agent].root_variable), AGENTS[agent].root_inside
    return os.path.abspath(os.path.join(os.path.expanduser(named), inside)) if named else None


def agent_root(agent: str) -> str:
    return named_root(agent) or usual_root(agent)


def usual_root(agent: str) -> str:
    return in_home(AGENTS[agent].root or f".{agent}")


def in_home(path: str) -> str:
    return os.path.abspath(os.path.expanduser(f"~/{path}"))


def claude_root() -> str:
    return agent_root("claude")
