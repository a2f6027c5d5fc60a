-- A state.db as format 4 stored it. Never edit: every later release must open it.
PRAGMA application_id = 1919118444;
PRAGMA user_version = 4;
CREATE TABLE lessons (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    text TEXT NOT NULL,
    created INTEGER NOT NULL,
    confidence REAL NOT NULL,
    approved INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    touched INTEGER NOT NULL,
    invalidated INTEGER,
    invalidated_by TEXT NOT NULL,
    files TEXT NOT NULL,
    reworded INTEGER NOT NULL DEFAULT 0,
    origin TEXT NOT NULL DEFAULT 'agent',
    about TEXT NOT NULL DEFAULT ''
);
CREATE INDEX lessons_by_project ON lessons (project);
CREATE TABLE lesson_sources (
    lesson TEXT NOT NULL REFERENCES lessons ON DELETE CASCADE,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    time INTEGER NOT NULL,
    quote TEXT NOT NULL,
    query TEXT NOT NULL,
    PRIMARY KEY (lesson, session, turn)
) WITHOUT ROWID;
CREATE INDEX lesson_sources_by_session ON lesson_sources (session);
CREATE TABLE dropped (
    id TEXT PRIMARY KEY,
    time INTEGER NOT NULL,
    wording TEXT NOT NULL,
    shared INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    lesson TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE distilled (session TEXT PRIMARY KEY, ended INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE uses (
    item TEXT NOT NULL,
    session TEXT NOT NULL,
    project TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (item, session)
) WITHOUT ROWID;
CREATE TABLE memory_versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    time INTEGER NOT NULL,
    change TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE TABLE model_calls (day TEXT PRIMARY KEY, calls INTEGER NOT NULL) WITHOUT ROWID;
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
CREATE TABLE block_versions (
    path TEXT NOT NULL,
    number INTEGER NOT NULL,
    time INTEGER NOT NULL,
    change TEXT NOT NULL,
    header TEXT,
    body BLOB NOT NULL,
    PRIMARY KEY (path, number)
);
CREATE TABLE written_items (
    path TEXT NOT NULL,
    item TEXT NOT NULL,
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (path, item, session, turn)
) WITHOUT ROWID;
CREATE TABLE edits (
    session TEXT NOT NULL,
    file TEXT NOT NULL,
    PRIMARY KEY (session, file)
) WITHOUT ROWID;
INSERT INTO lessons VALUES ('n0123456789', 'note', '/work/shop', 'Prices are whole cents. 税込み。', 1772442000000, 1.0, 1, 1, 1772442000000, NULL, '', '["src/cart.py"]', 1, 'user', 'price, cents');
INSERT INTO lesson_sources VALUES ('n0123456789', 'first', 'opening', 1772442000000, 'Keep prices as integers.', 'price format');
INSERT INTO uses VALUES ('n0123456789', 'second', '/work/shop', 1772528400000);
INSERT INTO memory_versions VALUES (1, '/work/shop', 1772442000000, 'edit n0123456789', '[{"id":"n0123456789","kind":"note","project":"/work/shop","text":"Prices are whole cents.","created":1772442000000,"confidence":1.0,"approved":true,"pinned":false,"touched":1772442000000,"invalidated":null,"invalidated_by":"","files":[],"sources":[{"session":"first","turn":"opening","time":1772442000000,"quote":"Keep prices as integers.","query":"price format"}]}]');
INSERT INTO snapshots VALUES ('first', 'agent', 1772442060000, 'Next: round the refunds.');
INSERT INTO snapshots VALUES ('first', 'hook', 1772442060000, '{"goal":{"text":"Round the cart total","recallId":"first:opening"},"filesChanged":[{"text":"src/cart.py","recallId":"first:opening"}]}');
INSERT INTO injections VALUES (1, 'second', '', '/work/shop', 1772528400000, 'UserPromptSubmit', 'n0123456789', '', 'the prompt shares: prices, cents', 'Prices are whole cents.', 1);
INSERT INTO dropped VALUES ('l0123456789', 1772528400000, '0123456789abcdef', 1);
INSERT INTO findings VALUES ('l0123456789', 'first', 'l0123456789');
INSERT INTO distilled VALUES ('first', 1772442060000);
INSERT INTO model_calls VALUES ('2026-03-02', 1);
INSERT INTO block_versions VALUES ('/work/shop/CLAUDE.md', 1, 1772528400000, 'promote n9876543210', NULL, CAST('- Tag every release. (recall n9876543210)' || char(10) AS BLOB));
INSERT INTO written_items VALUES ('/work/shop/CLAUDE.md', 'n9876543210', '/work/shop', 'second', 'opening', 0);
INSERT INTO edits VALUES ('first', 'here/first.jsonl@1');
CREATE TABLE unchecked (
    lesson TEXT PRIMARY KEY REFERENCES lessons ON DELETE CASCADE,
    approved INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO unchecked VALUES ('n0123456789', 1);
CREATE TABLE learnt (session TEXT PRIMARY KEY, ended INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO learnt VALUES ('first', 1772442060000);
CREATE TABLE unobserved (project TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO unobserved VALUES ('/work/shop');
CREATE TABLE silenced (item TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO silenced VALUES ('second:opening');
