"""What is saved for a store: where it is, how to get in, and this machine's name in it.

They are saved because a service has no shell's variables.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from recallctl.protocol.paths import Home
from recalld.archive.durable import make_folder, replace_file, why_unwritable
from recalld.errors import BadRequest, Conflict, Unavailable

_BUCKET = re.compile(r"s3://([A-Za-z0-9][\w.-]{1,254})((?:/(?!\.\.?(?:/|$))[\w.@=+-]+)*)/?", re.A)
_HEADER_SAFE = re.compile(r"[!-~]*")

T = TypeVar("T", bound=Struct)


class Target(Struct, frozen=True):
    url: str  # s3://BUCKET/PREFIX, or an absolute folder
    endpoint: str = ""
    region: str = ""
    access_key_id: str = ""
    secret_access_key: str = ""
    session_token: str = ""

    def __repr__(self) -> str:
        return f"Target({self.url!r})"

    @property
    def is_folder(self) -> bool:
        return self.url.startswith("/")

    @property
    def bucket_and_prefix(self) -> tuple[str, str]:
        bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        return bucket, prefix

    def is_same_place(self, other: "Target") -> bool:
        return (self.url, self.endpoint) == (other.url, other.endpoint)

    def require_apart_from(self, other: "Target | None") -> None:
        """Each would take the other's objects for foreign ones."""
        if other and self.endpoint == other.endpoint:
            outer, inner = sorted(target.url.rstrip("/") + "/" for target in (self, other))
            if inner.startswith(outer):
                raise Conflict(f"sync and a team need separate targets, and {other.url} is in use")


def parse_target(url: str, variables: dict[str, str], home: str) -> Target:
    """`variables` are the caller's AWS_* ones. No error repeats what may hold a secret."""
    if url.startswith("/") and "\0" not in url:
        if Path(os.path.realpath(url)).is_relative_to(os.path.realpath(home)):
            raise BadRequest(f"{url} lies in recall's own folder; choose one on another disk")
        return Target(os.path.normpath(url))
    if not _BUCKET.fullmatch(url):
        raise BadRequest("the target must be s3://BUCKET/PREFIX, or an absolute folder")

    def first(*names: str) -> str:
        return next(filter(None, (variables.get(f"AWS_{name}", "").strip() for name in names)), "")

    region = first("REGION", "DEFAULT_REGION") or "us-east-1"
    credentials = first("ACCESS_KEY_ID"), first("SECRET_ACCESS_KEY"), first("SESSION_TOKEN")
    if not all(credentials[:2]):
        raise Conflict(f"no credentials for {url}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    if not all(map(_HEADER_SAFE.fullmatch, credentials)):
        raise BadRequest("the AWS credentials hold spaces or characters that are not ASCII")
    if not re.fullmatch("[A-Za-z0-9_-]+", region):
        raise BadRequest("AWS_REGION is not the name of a region")
    endpoint = first("ENDPOINT_URL_S3", "ENDPOINT_URL") or f"https://s3.{region}.amazonaws.com"
    if not _is_plain_address(endpoint):
        raise BadRequest("AWS_ENDPOINT_URL must be http(s)://HOST[:PORT], without a password")
    return Target(url.rstrip("/"), endpoint.rstrip("/"), region, *credentials)


def _is_plain_address(endpoint: str) -> bool:
    try:
        is_shaped = re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", endpoint, re.A)
        return bool(is_shaped and urlsplit(endpoint).hostname and urlsplit(endpoint).port != 0)
    except ValueError:
        return False


def load(path: Path, kind: type[T], remedy: str) -> T | None:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except FileNotFoundError:
        return None
    except (ValueError, OSError):
        raise Conflict(f"{path} is damaged or unreadable; {remedy}") from None


def save(path: Path, value: Struct) -> None:
    make_folder(path.parent)
    replace_file(path, json.dumps(msgspec.to_builtins(value)).encode())


class SettingsFile(Generic[T]):
    """Where sync or the team keeps its settings. It exists once `setup`, a command, has run."""

    def __init__(self, path: Path, kind: type[T], setup: str, if_missing: str) -> None:
        self.path, self._kind, self._if_missing = path, kind, if_missing
        self._remedy = f"run `recallctl {setup}` again"

    def required(self) -> T:
        if not (settings := load(self.path, self._kind, self._remedy)):
            raise Conflict(self._if_missing)
        return settings

    def usable(self) -> T | None:
        """Return None for a damaged file too, which `problems` names."""
        with suppress(Conflict):
            return self.required()
        return None

    def problems(self) -> list[str]:
        try:
            load(self.path, self._kind, self._remedy)
        except Conflict as error:
            return [str(error)]
        return []

    def save(self, settings: T) -> None:
        try:
            save(self.path, settings)
        except OSError as error:
            raise Unavailable(why_unwritable(self.path.parents[1], error)) from error


class Identity(Struct):
    machine: str


def remember_name(home: Home, machine: str) -> None:
    """Keep it outside the archive, or losing that would lose the way to its backup."""
    if remembered_name(home) != machine:
        with suppress(OSError):  # saving the settings or the progress says why
            save(_name_path(home), Identity(machine))


def remembered_name(home: Home) -> str | None:
    with suppress(Conflict):
        if identity := load(_name_path(home), Identity, ""):
            return identity.machine
    return None


def _name_path(home: Home) -> Path:
    return Path(home.data, "machine.json")
