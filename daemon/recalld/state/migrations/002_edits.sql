-- The edits of transcripts whose removed text has been taken out of this database.
CREATE TABLE edits (
    session TEXT NOT NULL,
    file TEXT NOT NULL,  -- MACHINE/GENERATION, for the one that the edit replaced
    PRIMARY KEY (session, file)
) WITHOUT ROWID;

-- A lesson that a person has reworded outlives its session.
ALTER TABLE lessons ADD COLUMN reworded INTEGER NOT NULL DEFAULT 0;
-- Only the last changes were recorded. In doubt, words that no source has are a person's.
UPDATE lessons SET reworded = 1 WHERE touched AND (
    'edit ' || id IN (SELECT change FROM memory_versions)
    OR confidence = 1 AND kind != 'excerpt' AND NOT EXISTS (
        SELECT 1 FROM lesson_sources WHERE lesson = id AND instr(quote, text)));
