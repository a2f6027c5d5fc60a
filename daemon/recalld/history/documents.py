"""The agent's memory files and plans, and the projects that they belong to."""

import json
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import apsw

from recalld.history.scope import Scope
from recalld.history.sessions import find_session
from recalld.index.frequent_terms import matching_ids
from recalld.transcripts.agents.claude.files import project_folder, project_folder_of


class Document(NamedTuple):
    row: int
    id: str  # the archive's name for it
    agent: str
    machine: str
    purged: int
    path: str  # under the agent's root
    time: int  # when it was last written
    project: str  # empty if history does not tell

    @property
    def kind(self) -> Literal["memory", "plan"]:
        return "memory" if project_folder_of(self.path) else "plan"

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()}: {self.path.rpartition('/')[2]}"


def documents_with_term(db: apsw.Connection, term: str) -> list[int]:
    return list(map(int, matching_ids(db, "document_terms", [term])))


def documents_with_text(db: apsw.Connection, text: str) -> list[int]:
    sql = "SELECT session FROM documents WHERE instr(text, ?)"
    return [row for (row,) in db.execute(sql, (text,))]


def documents_in(db: apsw.Connection, rows: Collection[int], scope: Scope) -> list[Document]:
    """Return those in scope, newest first. Of one that several machines hold, the newest copy."""
    found = db.execute(
        """SELECT session, uuid, agent, machine, purged, path, max(time) AS written
           FROM documents JOIN sessions ON id = session
           WHERE session IN (SELECT value FROM json_each(?))
           GROUP BY uuid ORDER BY written DESC, uuid""",
        (json.dumps(list(rows)),),
    )
    timely = [Document._make([*row, ""]) for row in found if scope.admits_note(row[-1])]
    if not timely:
        return []
    folders, named = scope.values.get("folders"), memory_folders(db, scope)
    placed = (
        document._replace(project=named.get(name, ""))
        if (name := project_folder_of(document.path))
        else document._replace(project=_project_of_plan(db, document.path, folders))
        for document in timely
    )
    return [document for document in placed if document.project or folders is None]


def memory_folders(db: apsw.Connection, scope: Scope, filed: Iterable[str] = ()) -> dict[str, str]:
    """Map the names that the memory of the projects in scope may be filed under to its project.

    It is named after a repository's root, or else the working folder. `shop/api` has the name of
    `shop-api`, so a root goes first. `filed` are more names, where its sessions are filed.
    """
    sql = """SELECT path, project, ?1 IS NULL OR id IN (SELECT value FROM json_each(?1))
             FROM folders ORDER BY 1, 2"""
    rows = list(db.execute(sql, (scope.values.get("folders"),)))
    own = [(path, project) for path, project, is_in_scope in rows if is_in_scope]
    named = dict.fromkeys(filed, scope.project_path)
    named |= {project_folder(path): project for path, project in own}
    for root in {project for _, project, _ in rows}:
        named.pop(project_folder(root), None)
    roots = [scope.project_path, *(project for _, project in own)]
    return named | {project_folder(root): root for root in roots if root}


def find_document(db: apsw.Connection, id: str) -> Document | None:
    if not (session := find_session(db, id)):
        return None
    rows = db.execute("SELECT id FROM sessions WHERE uuid = ?", (session.session_id,))
    return next(iter(documents_in(db, [row for (row,) in rows], Scope())), None)


def document_text(db: apsw.Connection, document: Document) -> str:
    text: str = db.execute("SELECT text FROM documents WHERE session = ?", (document.row,)).get
    return text


def sessions_naming(db: apsw.Connection, document: Document) -> set[str]:
    """Return the sessions that wrote a plan, or carried it out."""
    sql = "SELECT uuid FROM linked_files JOIN sessions ON id = session WHERE path = ?"
    return {id for (id,) in db.execute(sql, (document.path,))}


def _project_of_plan(db: apsw.Connection, path: str, folders: str | None) -> str:
    project: str | None = db.execute(
        """SELECT min(project) FROM linked_files CROSS JOIN copies USING (session)
           CROSS JOIN turns ON turns.id = turn CROSS JOIN folders ON folders.id = folder
           WHERE linked_files.path = ?1
             AND (?2 IS NULL OR folder IN (SELECT value FROM json_each(?2)))""",
        (path, folders),
    ).get
    return project or ""
