-- Times are milliseconds since the epoch. Sessions and turns are named by their own ids, never
-- by rows of the index, which is disposable.

CREATE TABLE lessons (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    text TEXT NOT NULL,
    created INTEGER NOT NULL,  -- when it was first said
    confidence REAL NOT NULL,
    approved INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    touched INTEGER NOT NULL,  -- when a person last changed it; 0 if none has
    invalidated INTEGER,
    invalidated_by TEXT NOT NULL,  -- the id of a turn or a lesson, or nothing
    files TEXT NOT NULL  -- a JSON list of paths within the project
);
CREATE INDEX lessons_by_project ON lessons (project);

-- Where a lesson came from: a turn, or with no turn the session in which it was written.
CREATE TABLE lesson_sources (
    lesson TEXT NOT NULL REFERENCES lessons ON DELETE CASCADE,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    time INTEGER NOT NULL,
    quote TEXT NOT NULL,
    query TEXT NOT NULL,  -- the search that found the turn
    PRIMARY KEY (lesson, session, turn)
) WITHOUT ROWID;
CREATE INDEX lesson_sources_by_session ON lesson_sources (session);

-- What a person dropped, so that neither another machine nor a repetition brings it back.
CREATE TABLE dropped (
    id TEXT PRIMARY KEY,
    time INTEGER NOT NULL,
    wording TEXT NOT NULL,  -- a hash, or nothing
    shared INTEGER NOT NULL  -- not if it was forgotten on this machine alone
) WITHOUT ROWID;

-- Each finding is taken in once, whatever becomes of its lesson or of the index.
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    lesson TEXT NOT NULL
) WITHOUT ROWID;

-- How far each session has been distilled.
CREATE TABLE distilled (session TEXT PRIMARY KEY, ended INTEGER NOT NULL) WITHOUT ROWID;

-- One row for each session in which a lesson or a turn was recalled.
CREATE TABLE uses (
    item TEXT NOT NULL,  -- a lesson's id, or SESSION:TURN
    session TEXT NOT NULL,  -- for a search outside any session, the day
    project TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (item, session)
) WITHOUT ROWID;

-- A project's lessons, as JSON, as they were before a change.
CREATE TABLE memory_versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    time INTEGER NOT NULL,
    change TEXT NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE model_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL) WITHOUT ROWID;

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
    item TEXT NOT NULL,  -- the id of a turn, a session or a lesson
    source TEXT NOT NULL,  -- the session that `text` quotes
    reason TEXT NOT NULL,
    text TEXT NOT NULL,
    in_context INTEGER NOT NULL DEFAULT 1  -- until the session is compacted
);
CREATE INDEX injections_by_session ON injections (session);

-- recall's own lines in a user's file, as a write found or left them. Never the user's text.
CREATE TABLE block_versions (
    path TEXT NOT NULL,  -- with links resolved
    number INTEGER NOT NULL,
    time INTEGER NOT NULL,
    change TEXT NOT NULL,
    header TEXT,  -- what stood above the block if recall made the file; else null
    body BLOB NOT NULL,
    PRIMARY KEY (path, number)
);

-- Where each written line came from. It outlives the lesson, which may be evicted.
CREATE TABLE written_items (
    path TEXT NOT NULL,
    item TEXT NOT NULL,  -- the id that ends the line
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (path, item, session, turn)
) WITHOUT ROWID;
