"""Features ask `history` about the past. Only a few modules know the index's tables."""

import ast
import re
from pathlib import Path

import recalld

SOURCE = Path(recalld.__file__).parent
# The team's index is one of the same kind, with two more tables.
MAY_HOLD_SQL = ("index/", "history/", "search/", "team/index.py")
# A scope's condition is SQL too.
SCOPE_SQL = {"require", "narrowed", "where", "conditions", "COPIES"}


def tables_of(engine):
    """Return the index's tables, but for any whose name `state.db` uses too."""
    with engine.history() as history:
        rows = history.db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        tables = {name for (name,) in rows}
    migrations = "".join(path.read_text() for path in SOURCE.glob("state/migrations/*.sql"))
    return tables - set(re.findall(r"CREATE TABLE (\w+)", migrations))


def index_sql_in(path, tables):
    """Return the tables and the parts of a scope that a module names."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Constant(value=str(text)):
                found |= tables & set(re.findall(r"\b(?:FROM|JOIN|INTO|UPDATE)\s+(\w+)", text))
            case ast.alias(name=name) | ast.keyword(arg="conditions" as name):
                found |= SCOPE_SQL & {name}
            case ast.Attribute(value=owner, attr=name) if "scope" in ast.unparse(owner).lower():
                found |= SCOPE_SQL & {name}
    return found


def test_only_the_index_history_and_search_hold_sql_on_the_index(engine):
    tables = tables_of(engine)
    named = {
        path.relative_to(SOURCE).as_posix(): found
        for path in SOURCE.rglob("*.py")
        if (found := index_sql_in(path, tables))
    }

    assert {"turns", "copies", "where"} <= named["history/turns.py"]
    assert {name: found for name, found in named.items() if not name.startswith(MAY_HOLD_SQL)} == {}
