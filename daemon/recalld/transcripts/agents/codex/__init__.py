"""Codex's files and records."""

from recalld.transcripts.agents.codex import files
from recalld.transcripts.agents.codex.reader import CodexReader
from recalld.transcripts.fields import last_text, text
from recalld.transcripts.model import Bundle, Format, Takes

FORMAT = Format(
    folders=("sessions", "archived_sessions"),
    resume=("codex", "resume"),
    place=files.place,
    reader=CodexReader,
    locate=files.locate,
    working_folder=files.working_folder,
    lineage=files.lineage,
    compresses=True,
    identify=files.identify,
    bundles=(
        Bundle(files.NAMES, Takes.HELD, lambda named: (text(named, "id"), named.get("updated_at"))),
        Bundle(
            files.IMPORTS,
            Takes.HELD,
            lambda noted: (text(noted, "imported_thread_id"), noted.get("imported_at")),
            listed_in="records",
        ),
    ),
    titles={files.NAMES: lambda data: last_text(data, "thread_name")},
    imports={files.IMPORTS: files.original},
)
