-- Times are milliseconds since the epoch. Sessions and turns are named by their own ids, never
-- by rows of the index, which is disposable.

CREATE TABLE notes (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    created INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX notes_by_project ON notes (project);

-- Where a note came from: a turn, or with no turn the session in which it was written.
CREATE TABLE note_sources (
    note TEXT NOT NULL REFERENCES notes ON DELETE CASCADE,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    PRIMARY KEY (note, session, turn)
) WITHOUT ROWID;
CREATE INDEX note_sources_by_session ON note_sources (session);

-- A session's newest snapshot by each author: 'hook' (JSON) or 'agent' (its own words).
CREATE TABLE snapshots (
    session TEXT NOT NULL,
    author TEXT NOT NULL,
    saved INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, author)
);

-- One row for each entry that a hook put before the agent of `session`.
CREATE TABLE injections (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    subagent TEXT NOT NULL,
    project TEXT NOT NULL,
    time INTEGER NOT NULL,
    event TEXT NOT NULL,
    item TEXT NOT NULL,  -- the id of a turn, a session or a note
    source TEXT NOT NULL,  -- the session that `text` quotes
    reason TEXT NOT NULL,
    text TEXT NOT NULL,
    in_context INTEGER NOT NULL DEFAULT 1  -- until the session is compacted
);
CREATE INDEX injections_by_session ON injections (session);
