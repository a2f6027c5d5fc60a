"""What an index holds, in a form that two indexes can be compared by."""

from recalld.index.facts import FACTS


def index_content(db):
    """Return the rows of each table, without the row numbers that depend on order."""
    passage = "turns.uuid, passages.id & 268435455"
    of_passage = "JOIN turns ON turns.id = passages.id >> 28"
    queries = {
        "turns": """SELECT uuid, origin, subagent, path, project, cwd, branch, started, ended,
                    passages, length, name FROM turns JOIN folders ON folders.id = folder""",
        "passages": f"SELECT {passage}, key, part, time, text FROM passages {of_passage}",
        "copies": """SELECT uuid, files.folder, start, end, forked FROM copies
                     JOIN turns ON turns.id = turn JOIN files ON files.id = file""",
        "files": "SELECT folder, path, size, damaged, unknown FROM files",
        "compactions": "SELECT time FROM compactions",
        "requests": """SELECT key, uuid, time, model, input, output, cache_read, cache_write
                       FROM requests LEFT JOIN turns ON turns.id = turn""",
        "totals": "SELECT * FROM totals",
    }
    for fact in FACTS:
        columns = ", ".join(f"{fact.table}.{name}" for name in ("key", "time", *fact.columns))
        queries[fact.table] = f"SELECT uuid, {columns} FROM {fact.table} JOIN turns ON id = turn"
    for table in ("terms", "bulk_terms"):
        db.execute(
            f"""CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_list
                USING fts5vocab (main, {table}, instance)"""
        )
        queries[table] = f"""SELECT {passage}, term FROM {table}_list
                             LEFT JOIN passages ON passages.id = doc LEFT {of_passage}"""
    return {name: sorted(db.execute(sql), key=repr) for name, sql in queries.items()}
