"""Writes the outcome of a job to the index."""

import logging
from contextlib import suppress

from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionArchive
from recalld.errors import ArchiveDamage
from recalld.index import ledger
from recalld.index.documents import is_document, save_document
from recalld.index.passages import MAX_ENTRY_CHARS, Cutter, record_key
from recalld.index.removal import rewind
from recalld.index.saved_outputs import read_saved_output
from recalld.index.sightings import Noticed
from recalld.index.text import Cleaner, without_controls, without_cut_word
from recalld.index.writer import Folder, Writer
from recalld.ingest.job import Outcome
from recalld.ingest.rescue import rescue
from recalld.transcripts.model import Entry, Kind

log = logging.getLogger(__name__)


def record(
    writer: Writer, archive: Archive, clean: Cleaner, noticed: Noticed, outcome: Outcome
) -> None:
    """`noticed` is what `clean` tells of the secrets that it masks."""

    def describe(folder: str) -> Folder:
        found = outcome.repositories[folder]
        path, root = without_controls(folder), without_controls(found.root)
        return Folder(
            path, root, clean(found.remote), found.confirmed, found.clone, found.first_commit
        )

    db = writer.db
    if outcome.frozen:
        ledger.mark_frozen(db, [outcome.key.session])
    if outcome.damage:
        rescue(archive, db, outcome.key)
    if not outcome.is_archived:
        return
    session = ledger.session_id(db, outcome.key)
    if outcome.rewind and not rewind(db, session, outcome.rewind):
        outcome.is_stale, outcome.edits = True, []
        return
    outcome.is_stale |= any(ledger.has_read_output(db, session, name) for name in outcome.rewritten)
    for file in outcome.files:
        file_id = ledger.save_progress(db, session, file.progress)
        if file.packed_batch:
            writer.add(session, file_id, file.batch(), describe)
        elif is_document(file.progress.path) and not file.progress.superseded:
            time, text = _read_document(archive.session(outcome.key), file.progress)
            save_document(db, session, file.progress.path, time, clean(text, MAX_ENTRY_CHARS))
    for path, stamp in outcome.stamps.items():
        ledger.save_stamp(db, session, path, stamp)
    for path in outcome.gone:
        log.info("%s is gone; the archive keeps it", path)
    if not outcome.problems:
        ledger.set_purged(db, session, outcome.purged)

    # A long result and the record that names its file can arrive in either order.
    for output in ledger.unread_outputs(db, session):
        segments = PatchedSegments(archive.session(outcome.key).folder / output.folder)
        text = read_saved_output(segments.read, output.size)
        # Terms stay for good, and a file that is still growing could end in half a secret.
        is_whole = output.is_settled or not clean.may_end_in_secret(text)
        text = text if is_whole else without_cut_word(text)
        record, cleaned = f"{outcome.key.session}/{output.name}", clean(text, MAX_ENTRY_CHARS)
        entry, cutter = Entry("", record, 0, Kind.RESULT, output.time, 0, cleaned), Cutter()
        passages = cutter.cut(entry, record_key(record, len(text)))
        cutter.finish()
        writer.add_passages(session, output.turn, passages)
        ledger.mark_output_read(db, session, output, is_whole)
        writer.add_sightings(session, noticed.take(output.turn_id, output.time))
    writer.add_sightings(session, noticed.take())


def _read_document(held: SessionArchive, file: ledger.Progress) -> tuple[int, str]:
    """Return when it was last written, or else when it was archived, and its text."""
    segments = PatchedSegments(held.folder / file.folder)
    text = read_saved_output(segments.read, file.size).removeprefix("\ufeff")
    with suppress(ArchiveDamage):
        for generation in held.load().generations:
            if generation.folder == file.folder and generation.written:
                return generation.written[-1][1], text
    times = (segments.path(start).stat().st_mtime_ns for start in segments.starts())
    return max(times, default=0) // 1_000_000, text
