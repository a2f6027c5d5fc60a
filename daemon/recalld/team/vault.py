"""A store whose objects every member can read, and only the owner of a prefix can have written."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from recalld.errors import BadObject
from recalld.sync import envelope
from recalld.sync.keys import Key, encrypt
from recalld.sync.store import Store
from recalld.sync.vault import Vault
from recalld.team.settings import Member

_SIGNATURE_BYTES = 64


def member_for(name: str, key: Key) -> Member:
    return Member(name, key.public, _signing_key(key).public_key().public_bytes_raw().hex())


class TeamVault(Vault):
    def __init__(self, store: Store, key: Key, members: list[Member]) -> None:
        super().__init__(store, key)
        self.recipients = sorted(member.recipient for member in members)
        self._signers = {member.name: bytes.fromhex(member.signer) for member in members}

    def put(self, name: str, payload: bytes) -> None:
        signature = _signing_key(self.key).sign(envelope.signed_part(name, payload))
        sealed = encrypt(envelope.wrap(signature, payload), self.recipients)
        self.store.put(name, sealed, for_others=True)

    def get(self, name: str) -> bytes:
        author = name.partition("/")[0]
        if (sealed := self.store.get(name)) is None:
            raise self.bad(name, "is missing")
        if (plain := self.key.decrypt(sealed)) is None:
            raise self.bad(name, f"is damaged, or {author} has yet to add your card and sync")
        signature, payload = envelope.unwrap(plain, _SIGNATURE_BYTES)
        try:
            signer = Ed25519PublicKey.from_public_bytes(self._signers[author])
            signer.verify(signature, envelope.signed_part(name, payload))
        except (InvalidSignature, ValueError):
            raise self.bad(name, f"is foreign: {author}'s card did not sign it") from None
        return payload

    def bad(self, name: str, problem: str) -> BadObject:
        return BadObject(f"{self.store.url}/{name} {problem}; it was skipped")


def _signing_key(key: Key) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(key.digest("team signature"))
