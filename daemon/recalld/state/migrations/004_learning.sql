ALTER TABLE lessons ADD COLUMN origin TEXT NOT NULL DEFAULT 'agent';
-- Words, between commas, that bring it up when a prompt or an error has them.
ALTER TABLE lessons ADD COLUMN about TEXT NOT NULL DEFAULT '';
UPDATE lessons SET origin = 'user' WHERE reworded OR kind = 'preference' OR instr(text, ' → ')
    OR kind IN ('note', 'excerpt') AND id NOT IN (SELECT lesson FROM lesson_sources WHERE turn = '');

-- How far a model has read each session.
CREATE TABLE learnt (session TEXT PRIMARY KEY, ended INTEGER NOT NULL) WITHOUT ROWID;

-- The projects whose sessions are to be compared again.
CREATE TABLE unobserved (project TEXT PRIMARY KEY) WITHOUT ROWID;

-- What hooks must never inject: a lesson's id, a session's, or SESSION:TURN.
CREATE TABLE silenced (item TEXT PRIMARY KEY) WITHOUT ROWID;

-- More is found in a session now. `findings` keeps what was taken in from being taken again.
DELETE FROM distilled;
