"""Listing the secrets that were masked, and removing one."""

import os
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import Field, SecretStr

from recallctl.types.secrets import MaskedSecret, SecretRemoval, Secrets
from recalld.api.parameters import Parameters
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.archive import bundles
from recalld.archive.names import is_unowned
from recalld.archive.removals import Removal, scrubber_of
from recalld.errors import BadRequest, NotFound, UserError
from recalld.history.secrets import masked_secrets, value_of
from recalld.history.view import History
from recalld.index.text import printable
from recalld.ingest.secrets import find_holders, is_part_of_format
from recalld.local import INDEX_WAIT_SECONDS
from recalld.secrets.known import SHORTEST_BYTES
from recalld.state.database import StateUnusable
from recalld.times import format_time

LONGEST_VALUE = 20_000

router = APIRouter(prefix="/v1")


class RemovalParameters(Parameters):
    id: str | None = Field(None, max_length=100, description="From `GET /v1/secrets`.")
    value: SecretStr | None = Field(None, description="The secret itself, masked or not.")
    confirm: bool = Field(False, description="Without this, the reply only says where it is.")


@router.get("/secrets", responses=replies(Secrets))
def secrets(daemon: Daemon) -> Response:
    """List what was masked, in every project. No value is ever returned."""
    with daemon.history() as history:
        pending, key = daemon.ingest.pending, Path(daemon.home.token).read_bytes()
        results = [
            MaskedSecret(
                secret.id(key),
                secret.kind,
                format_time(secret.first) if secret.first else None,
                format_time(secret.last) if secret.last else None,
                secret.sessions,
                list(map(daemon.clean, secret.projects)),
            )
            for secret in masked_secrets(history.db)
        ]
    return reply(Secrets(len(results), results, len(daemon.archive.removals.all), pending))


@router.post("/secrets/remove", responses=replies(SecretRemoval))
def remove_secret(daemon: Daemon, asked: RemovalParameters) -> Response:
    """Overwrite one secret in everything that recall holds, the archive included, for good."""
    if bool(asked.id) == bool(asked.value):
        raise BadRequest("give a secret's id, or else its value")
    daemon.ingest.require_idle(INDEX_WAIT_SECONDS)
    value = asked.value.get_secret_value() if asked.value else _value(daemon, asked.id or "")
    if not SHORTEST_BYTES <= len(value.encode(errors="replace")) <= LONGEST_VALUE:
        raise BadRequest(
            f"a secret must have {SHORTEST_BYTES} to {LONGEST_VALUE:,} bytes, for a shorter one "
            "would hit other text too; `recallctl forget` removes its sessions"
        )
    archive, removal = daemon.archive, Removal.of(value)
    holders = list(find_holders(archive, removal, archive.sessions()))
    if not (holders or _is_in_memory(daemon, removal) or removal in archive.removals.all):
        raise NotFound(
            "recall does not hold that value, so nothing was removed; give one secret at a time, "
            "exactly as it was written and without quotes around it"
        )
    if any(is_part_of_format(archive, removal, holder) for holder in holders):
        raise BadRequest(
            "that text is also part of a transcript's structure, such as a key or a folder, and "
            "removing it would spoil the transcript; `recallctl forget` removes its sessions"
        )
    notes = _consequences(daemon) + _files_written(daemon, removal)
    if asked.confirm:
        notes += _remove(daemon, removal, value)
    own = (holder.generation for holder in holders if holder.key.machine == archive.machine)
    held = filter(None, (generation.source() for generation in own if not generation.superseded))
    sources = {os.path.dirname(path) if bundles.is_part(path) else path for path in held}
    return reply(
        SecretRemoval(
            removed=asked.confirm,
            places=sum(holder.places for holder in holders),
            files=len(holders),
            session_ids=sorted({h.key.session for h in holders if not is_unowned(h.key.session)}),
            sources=sorted(map(daemon.clean, sources)),
            notes=notes,
        )
    )


def _value(daemon: Services, id: str) -> str:
    key = Path(daemon.home.token).read_bytes()
    with daemon.index.read() as db:
        for secret in masked_secrets(db):
            if secret.id(key) == id.lower():
                history = History(db, daemon.archive, daemon.clean)
                patterns = daemon.config.secret_patterns
                return value_of(history, patterns, daemon.index.secrets, secret.digest)
    # It is not repeated, for it may be the secret itself.
    raise NotFound("no secret has that id; `recallctl secrets` lists them. A value goes on stdin")


def _is_in_memory(daemon: Services, removal: Removal) -> bool:
    with suppress(FileNotFoundError):
        return bool(scrubber_of((removal,)).spans(Path(daemon.home.state).read_bytes()))
    return False


def _consequences(daemon: Services) -> list[str]:
    notes = [
        "Filler takes its place, now and wherever it appears later. The archive's copy of those "
        "files is then no longer exact, and this cannot be undone."
    ]
    if sync := daemon.sharing.sync.status():
        notes.append(
            f"Each of your machines removes it when it next syncs, also from what it has put in "
            f"{sync.target}."
        )
    if daemon.sharing.team.target():
        notes.append("What you share is sent again without it; pulled copies are beyond reach.")
    return notes


def _files_written(daemon: Services, removal: Removal) -> list[str]:
    """The user's files change only on their command."""
    scrubber, notes = scrubber_of((removal,)), []
    with suppress(StateUnusable), daemon.memory.state.read() as db:
        for (path,) in db.execute("SELECT DISTINCT path FROM block_versions"):
            with suppress(OSError):
                if scrubber.spans(Path(path).read_bytes()):
                    notes.append(f"{printable(path)} holds it too; edit that file yourself.")
    return notes


def _remove(daemon: Services, removal: Removal, value: str) -> list[str]:
    sync, team = daemon.sharing.sync, daemon.sharing.team
    with sync.schedule.interrupting():  # a pass must not send half of the change
        daemon.local.remove_secret(removal, value)
    sync.schedule.hurry()
    try:
        team.replace_shared()
    except UserError as error:
        return [f"Removed here, but {error}"]
    return []
