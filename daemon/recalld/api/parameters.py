"""Parameters that several routes share."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import PydanticCustomError

from recallctl.types.search import ScopeName
from recalld.history.scope import Filters
from recalld.index.text import Cleaner

MAX_COUNT = 1_000_000
LOCAL_PATH = r"^/[^\x00]*$"  # the pattern of a path that the daemon opens
_PROBLEMS_NAMED = 5
_ROOTED = re.compile(r"/|[A-Za-z]:[/\\]|\\\\")  # history may have been recorded on Windows


def _rooted(path: str) -> str:
    if not _ROOTED.match(path):
        raise PydanticCustomError("path", "must be a full path, as the API has no current folder")
    return path


Folder = Annotated[str, AfterValidator(_rooted)]


class Parameters(BaseModel):
    # A misspelt filter must not pass for no filter.
    model_config = ConfigDict(extra="forbid", str_max_length=4096)


class ProjectParameters(Parameters):
    project_dir: Folder | None = Field(None, description="Only this project's; by default all.")


class OneProjectParameters(Parameters):
    project_dir: Folder = Field(description="A folder of the project.")


class PageParameters(ProjectParameters):
    limit: int = Field(MAX_COUNT, ge=1, le=MAX_COUNT)


class Confirmable(Parameters):
    confirm: str | None = Field(
        None, description="The `token` of the reply that showed the diff. Without it, only shows."
    )


class ScopeParameters(Parameters):
    sessions: ScopeName | None = Field(
        None,
        description="Where to look. By default the project of `project_dir`, or else the "
        "session `session_id`, or else all.",
    )
    project_dir: Folder | None = Field(None, description="A folder of the project meant.")
    session_id: str | None = Field(None, description="What `sessions=this` means.")
    sessions_limit: int | None = Field(
        None, ge=1, le=MAX_COUNT, description="Only the N newest sessions; ignored with `until`."
    )
    since: str | None = Field(None, description="ISO date or time, `today`, `3 days ago`, `2w`.")
    until: str | None = Field(None, description="A turn's start lies in [since, until).")
    since_last_compactions: int | None = Field(
        None, ge=1, le=MAX_COUNT, description="Only turns after a session's Nth newest compaction."
    )
    agent: str | None = None
    branch: str | None = None
    pushback: bool = Field(
        False, description="Only turns where the user rejected, interrupted or corrected the agent."
    )
    purged: bool = Field(False, description="Only sessions that were saved from the purge.")
    tz: str | None = Field(None, description="An IANA zone or an offset; default the daemon's.")
    all_outside_projects: bool = Field(
        False, description="Cover all if `project_dir` is in no repository and has no history."
    )

    def filters(self) -> Filters:
        return Filters(**{name: getattr(self, name) for name in ScopeParameters.model_fields})


class StoreParameters(Parameters):
    target: str = Field(description="s3://BUCKET/PREFIX, or an absolute folder.")
    key: str = Field(pattern=LOCAL_PATH, description="An age key's file; made if missing.")
    # Any value passes here, so that no error about one can repeat it.
    environment: Any = Field(None, description="An object with the AWS_* variables, for S3.")
    every: int = Field(300, ge=0, le=86_400, description="Seconds between passes; 0 for none.")

    def variables(self) -> dict[str, str]:
        given = self.environment if isinstance(self.environment, dict) else {}
        return {name: value for name, value in given.items() if isinstance(value, str)}


def describe_invalid(problems: Sequence[Any], clean: Cleaner) -> str:
    return "; ".join(_describe(problem, clean) for problem in problems[:_PROBLEMS_NAMED])


def _describe(problem: dict[str, Any], clean: Cleaner) -> str:
    if problem["type"] == "json_invalid":
        return f"the body is not valid JSON, at character {problem['loc'][1]}"
    name = clean(".".join(map(str, problem["loc"][1:])), 60) or problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"{name}: unknown parameter"
    value = problem.get("input")
    got = f" (got {clean(str(value), 60)!r})" if isinstance(value, str | int | float) else ""
    return f"{name}: {problem['msg']}{got}"
