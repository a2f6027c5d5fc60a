-- Times are milliseconds since the epoch. Any change here rebuilds users' indexes.

CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL,
    agent TEXT NOT NULL,
    machine TEXT NOT NULL,
    chosen_title TEXT NOT NULL DEFAULT '',
    generated_title TEXT NOT NULL DEFAULT '',
    started INTEGER,  -- null for a holder of files that has no turns
    ended INTEGER,
    purged INTEGER NOT NULL DEFAULT 0,
    UNIQUE (uuid, agent, machine)
);
CREATE INDEX named_sessions ON sessions (ended) WHERE chosen_title != '';
CREATE INDEX sessions_with_turns ON sessions (uuid) WHERE started IS NOT NULL;

-- What each source looked like when it was last archived, so that a restart need not read it.
CREATE TABLE sources (
    path BLOB PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    inode INTEGER NOT NULL,
    changed_ns INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX sources_by_session ON sources (session);

-- One row for each generation in the archive, with how far it has been read.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    superseded INTEGER NOT NULL,
    size INTEGER NOT NULL,
    stored INTEGER NOT NULL,  -- its compressed size
    seen INTEGER NOT NULL,  -- looked at up to here; past `offset` while a line is half written
    offset INTEGER NOT NULL,
    state BLOB NOT NULL,
    settled INTEGER NOT NULL,  -- verified in full and repacked since its last append
    damaged INTEGER NOT NULL,
    unknown INTEGER NOT NULL,
    has_text INTEGER NOT NULL,
    edited TEXT NOT NULL,  -- if an edit replaced it, it is not read, and this is JSON: see `Edit`
    version TEXT NOT NULL,  -- of the agent that last wrote to it, if it says
    earlier BLOB NOT NULL,  -- a few earlier offsets, each with its state: see `Progress.marks`
    UNIQUE (session, folder)
);

-- Working folders. `project` is `root`, or a repository that `root` turned out to lie in.
CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    root TEXT NOT NULL,
    remote TEXT NOT NULL,
    confirmed INTEGER NOT NULL,
    clone TEXT NOT NULL,
    first_commit TEXT NOT NULL,
    has_branch INTEGER NOT NULL,
    project TEXT NOT NULL,
    -- What all spellings of each have in common: see paths.py.
    project_key TEXT NOT NULL,
    place_key TEXT NOT NULL,
    remote_key TEXT NOT NULL,
    UNIQUE (path, root, remote, confirmed, clone, first_commit)
);
CREATE INDEX folders_by_project ON folders (project);
CREATE INDEX folders_by_project_key ON folders (project_key);
CREATE INDEX folders_by_place_key ON folders (place_key);
CREATE INDEX folders_by_remote_key ON folders (remote_key);

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid TEXT NOT NULL,
    origin TEXT NOT NULL,
    subagent TEXT NOT NULL,
    folder INTEGER NOT NULL REFERENCES folders,
    cwd TEXT NOT NULL,
    branch TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    passages INTEGER NOT NULL DEFAULT 0,
    length INTEGER NOT NULL DEFAULT 0,  -- characters in its stored passages
    name TEXT NOT NULL DEFAULT ''  -- the start of its prompt
);
CREATE INDEX turns_by_uuid ON turns (uuid);
CREATE INDEX turns_by_folder ON turns (folder, started);
CREATE INDEX turns_by_start ON turns (started);

-- Where in the archive a turn can be read again. Forks give one turn several copies.
CREATE TABLE copies (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    session INTEGER NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    forked INTEGER NOT NULL,
    PRIMARY KEY (turn, file)
) WITHOUT ROWID;
CREATE INDEX copies_by_session ON copies (session);
CREATE INDEX copies_by_file ON copies (file, start);

-- The id packs the turn, the position in it, the kind and the size: see passages.py.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL,  -- the same in every copy of its record
    session INTEGER NOT NULL,  -- where it was first read
    part INTEGER NOT NULL,  -- 0 starts a message; later parts join on to it exactly
    time INTEGER NOT NULL,
    text TEXT  -- null for results and thinking, which are read from the archive
);
CREATE INDEX passages_by_key ON passages (key);

-- Both hold the terms from terms.py. Results and thinking are most of the text and are
-- rarely searched, so they are kept out of the way.
CREATE VIRTUAL TABLE terms USING fts5 (
    words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);
CREATE VIRTUAL TABLE bulk_terms USING fts5 (
    words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);
-- Lets a misspelt word be compared with the terms that sort near it.
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (terms, instance);
-- A commit writes one segment, and segments are merged less often than by default.
INSERT INTO terms (terms, rank) VALUES ('hashsize', 16777216), ('automerge', 8);
INSERT INTO bulk_terms (bulk_terms, rank) VALUES ('hashsize', 16777216), ('automerge', 15);

CREATE TABLE compactions (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    time INTEGER NOT NULL,
    PRIMARY KEY (session, time)
) WITHOUT ROWID;

-- Requests to models. A fork repeats those of its origin, under the same key.
CREATE TABLE requests (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key INTEGER NOT NULL,
    turn INTEGER,  -- null if the client made it for itself
    time INTEGER NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    long_cache_write INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;

-- Older clients title a conversation by naming its last record, often from another file.
CREATE TABLE record_titles (
    key INTEGER NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    title TEXT NOT NULL,
    turn INTEGER REFERENCES turns ON DELETE SET NULL,
    PRIMARY KEY (key, session)
) WITHOUT ROWID;
CREATE INDEX record_titles_by_turn ON record_titles (turn);

-- Files outside a session's folder that belong to it, such as its plan.
CREATE TABLE linked_files (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path TEXT NOT NULL,
    PRIMARY KEY (session, path)
) WITHOUT ROWID;
CREATE INDEX linked_files_by_path ON linked_files (path);

-- The agent's memory files and plans. The archive files each one as a session without turns.
CREATE TABLE documents (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    path TEXT NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE VIRTUAL TABLE document_terms USING fts5 (
    words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);
CREATE TRIGGER document_removed AFTER DELETE ON documents BEGIN
    DELETE FROM document_terms WHERE rowid = old.session;
END;

-- Results that were too long for their transcript, and how much of each is indexed.
CREATE TABLE saved_outputs (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    name TEXT NOT NULL,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    time INTEGER NOT NULL,
    size INTEGER NOT NULL DEFAULT 0,
    is_whole INTEGER NOT NULL DEFAULT 1,  -- or its last word waits until the file is settled
    PRIMARY KEY (session, name, turn)
) WITHOUT ROWID;
CREATE INDEX saved_outputs_by_turn ON saved_outputs (turn);

-- The fingerprints of what was masked: see sightings.py.
CREATE TABLE secrets (
    digest BLOB PRIMARY KEY,
    size INTEGER NOT NULL,
    anchor INTEGER NOT NULL,
    kind TEXT NOT NULL,
    is_words INTEGER NOT NULL,
    spreads INTEGER  -- it is masked wherever it appears; null until the index was swept for it
) WITHOUT ROWID;
CREATE TABLE sightings (
    secret BLOB NOT NULL REFERENCES secrets,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn TEXT NOT NULL,  -- its uuid; empty, and with no times, outside a turn's messages
    first INTEGER,
    last INTEGER,
    PRIMARY KEY (secret, session, turn)
) WITHOUT ROWID;
CREATE INDEX sightings_by_session ON sightings (session);

-- What BM25 needs to know of the whole index, without counting it for each query.
CREATE TABLE totals (turns INTEGER NOT NULL, passages INTEGER NOT NULL, length INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0, 0);
CREATE TRIGGER turn_added AFTER INSERT ON turns BEGIN
    UPDATE totals SET turns = turns + 1;
END;
CREATE TRIGGER turn_grown AFTER UPDATE OF passages, length ON turns BEGIN
    UPDATE totals SET
        passages = passages + new.passages - old.passages,
        length = length + new.length - old.length;
END;
CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN
    UPDATE totals SET
        turns = turns - 1, passages = passages - old.passages, length = length - old.length;
END;

-- Packed copies of the longest lists in `terms`: see frequent_terms.py.
CREATE TABLE frequent_terms (term TEXT PRIMARY KEY, ids BLOB);  -- null until it is packed
CREATE TABLE packing (through INTEGER NOT NULL);
INSERT INTO packing VALUES (0);
CREATE TABLE regrown_turns (turn INTEGER PRIMARY KEY);
CREATE TRIGGER packed_turn_grown AFTER UPDATE OF passages ON turns
WHEN new.passages != old.passages AND new.id <= (SELECT through FROM packing) BEGIN
    INSERT OR IGNORE INTO regrown_turns VALUES (new.id);
END;
CREATE TRIGGER packed_turn_removed AFTER DELETE ON turns
WHEN old.id <= (SELECT through FROM packing) BEGIN
    DELETE FROM frequent_terms;
    UPDATE packing SET through = 0;
END;
