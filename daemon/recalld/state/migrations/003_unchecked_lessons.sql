-- The first release could take a stranger's words for the user's. What it stored is judged again.
CREATE TABLE unchecked (
    lesson TEXT PRIMARY KEY REFERENCES lessons ON DELETE CASCADE,
    approved INTEGER NOT NULL  -- as it was
) WITHOUT ROWID;

-- What no person has touched: distilled lessons, and notes that were written in an agent's session.
INSERT INTO unchecked SELECT id, approved FROM lessons WHERE NOT pinned AND (
    touched = 0 OR touched = created AND id IN (SELECT lesson FROM lesson_sources WHERE turn = ''));

UPDATE lessons SET approved = 0 WHERE touched = 0 AND NOT pinned;
