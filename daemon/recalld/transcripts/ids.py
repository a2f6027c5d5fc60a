"""Ids for records that have none, or none fit to show. They must never change."""

import re
import uuid

import msgspec

is_plain = re.compile(r"[A-Za-z0-9_.@-]{1,128}").fullmatch


def derived_id(*content: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, msgspec.json.encode(content).decode()))


def digest_of(*content: object) -> bytes:
    return uuid.UUID(derived_id(*content)).bytes[:8]


def plain_id(id: str) -> str:
    """Ids are printed, and joined with colons. Any other is replaced by a derived one."""
    return id if not id or is_plain(id) else derived_id(id)
