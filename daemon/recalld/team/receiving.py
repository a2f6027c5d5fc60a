"""Makes the team's index hold what each teammate shares now, and nothing else."""

from collections.abc import Iterator
from functools import partial

from recalld.errors import BadObject
from recalld.sync.schedule import THREADS, run_together
from recalld.team.index import TeamIndex
from recalld.team.layout import (
    VERSION,
    Head,
    head_name,
    is_head,
    machine_prefix,
    place_of,
    stream_of,
)
from recalld.team.vault import TeamVault

_FETCHED_AT_ONCE = 4 * THREADS


def drop_strangers(team_index: TeamIndex, teammates: set[str]) -> None:
    for author in team_index.authors() - teammates:
        team_index.set_tokens(author, None)
        team_index.remove(team_index.names(author))


def receive(vault: TeamVault, team_index: TeamIndex, author: str, thorough: bool) -> list[str]:
    """Return the problems."""
    problems: list[str] = []
    tokens = _read_heads(vault, author, problems)
    if not thorough and team_index.tokens(author) == repr(tokens):
        return problems
    team_index.set_tokens(author, None)
    listed = [name for name in vault.store.names(author) if not is_head(name)]
    team_index.remove(team_index.names(author).difference(listed))
    held, before = team_index.names(author), len(problems)
    readable = [name for name in listed if not place_of(name) or machine_prefix(name) in tokens]
    wanted = [name for name in _unbroken(vault, readable, problems) if name not in held]
    while wanted:
        batch, wanted = wanted[:_FETCHED_AT_ONCE], wanted[_FETCHED_AT_ONCE:]
        broken = _fetch(vault, team_index, batch, problems)
        wanted = [name for name in wanted if stream_of(name) not in broken]
    if len(problems) == before:
        team_index.set_tokens(author, repr(tokens))
    return problems


def _read_heads(vault: TeamVault, author: str, problems: list[str]) -> dict[str, str]:
    """Return the token of each of the author's machines that can be read."""
    tokens = {}
    for prefix in (f"{author}/{machine}" for machine in vault.store.folders(author)):
        try:
            head = vault.get_document(head_name(prefix), Head)
        except BadObject as error:
            if vault.store.names(prefix):  # some stores go on listing a folder that is empty
                problems.append(str(error))
            continue
        if head.version > VERSION:
            problems.append(f"{author} shares in a newer format; upgrade recall")
        else:
            tokens[prefix] = head.token
    return tokens


def _unbroken(vault: TeamVault, names: list[str], problems: list[str]) -> Iterator[str]:
    """Yield each stream's pieces up to its first gap. A turn must be indexed from its start."""
    reached: dict[str, int] = {}
    for name in names:
        if not (place := place_of(name)):
            problems.append(str(vault.bad(name, "is foreign")))
        elif place.start == (end := reached.get(place.stream, 0)):
            reached[place.stream] = place.end
            yield name
        elif place.start > end:
            problems.append(str(vault.bad(f"{place.stream}/{end:012}-*", "is missing")))
        else:
            problems.append(str(vault.bad(name, "overlaps another piece")))


def _fetch(
    vault: TeamVault, team_index: TeamIndex, names: list[str], problems: list[str]
) -> set[str]:
    """Return the streams that stop at a bad piece."""
    payloads: dict[str, bytes] = {}

    def get(name: str) -> None:
        try:
            payloads[name] = vault.get(name)
        except BadObject as error:
            problems.append(str(error))

    run_together(partial(get, name) for name in names)
    broken = set()
    for name in names:
        if name not in payloads or stream_of(name) in broken:
            broken.add(stream_of(name))
            continue
        try:
            team_index.add(name, payloads[name])
        except ValueError as error:
            problems.append(str(vault.bad(name, f"is malformed ({error})")))
            broken.add(stream_of(name))
    return broken
