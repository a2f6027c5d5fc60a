"""Tells when two lessons say the same, and when a later one takes back an earlier."""

from hashlib import sha256

from recalld.memory.lessons.store import Record
from recalld.memory.wording import subject_terms


def wording_hash(record: Record) -> str:
    said = next((source.quote for source in record.sources if source.quote), record.text)
    return sha256(" ".join([record.project, *subject_terms(said)]).encode()).hexdigest()[:16]
