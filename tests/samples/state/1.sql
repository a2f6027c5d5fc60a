-- A state.db as format 1 stored it. Never edit: every later release must open it.
PRAGMA application_id = 1919118444;
PRAGMA user_version = 1;
CREATE TABLE notes (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    created INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX notes_by_project ON notes (project);
CREATE TABLE note_sources (
    note TEXT NOT NULL REFERENCES notes ON DELETE CASCADE,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    PRIMARY KEY (note, session, turn)
) WITHOUT ROWID;
CREATE INDEX note_sources_by_session ON note_sources (session);
CREATE TABLE snapshots (
    session TEXT NOT NULL,
    author TEXT NOT NULL,
    saved INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, author)
);
CREATE TABLE injections (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    subagent TEXT NOT NULL,
    project TEXT NOT NULL,
    time INTEGER NOT NULL,
    event TEXT NOT NULL,
    item TEXT NOT NULL,
    source TEXT NOT NULL,
    reason TEXT NOT NULL,
    text TEXT NOT NULL,
    in_context INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX injections_by_session ON injections (session);
INSERT INTO notes VALUES ('n0123456789', 'note', '/work/shop', 1772442000000, 'Prices are whole cents. 税込み。');
INSERT INTO note_sources VALUES ('n0123456789', 'first', 'opening');
INSERT INTO snapshots VALUES ('first', 'agent', 1772442060000, 'Next: round the refunds.');
INSERT INTO snapshots VALUES ('first', 'hook', 1772442060000, '{"goal":{"text":"Round the cart total","recallId":"first:opening"},"filesChanged":[{"text":"src/cart.py","recallId":"first:opening"}]}');
INSERT INTO injections VALUES (1, 'second', '', '/work/shop', 1772528400000, 'UserPromptSubmit', 'n0123456789', '', 'the prompt shares: prices, cents', 'Prices are whole cents.', 1);
