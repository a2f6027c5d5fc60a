"""A store whose objects only the holder of one key can read, or could have written."""

import hmac
from typing import TypeVar

from recalld.errors import BadObject
from recalld.sync import envelope
from recalld.sync.keys import Key, encrypt
from recalld.sync.store import Store

_PROOF_BYTES = 32

T = TypeVar("T")


class Vault:
    def __init__(self, store: Store, key: Key) -> None:
        self.store, self.key = store, key

    def put(self, name: str, payload: bytes) -> None:
        plain = envelope.wrap(self._proof(name, payload), payload)
        self.store.put(name, encrypt(plain, [self.key.public]))

    def get(self, name: str) -> bytes:
        sealed = self.store.get(name)
        if sealed is None:
            raise self.bad(name, "is missing")
        plain = self.key.decrypt(sealed)
        if plain is None:
            raise self.bad(name, "is damaged, or encrypted with another key")
        proof, payload = envelope.unwrap(plain, _PROOF_BYTES)
        if not hmac.compare_digest(proof, self._proof(name, payload)):
            raise self.bad(name, "is foreign: no machine of yours wrote it under this name")
        return payload

    def opens(self, name: str) -> bool:
        try:
            self.get(name)
        except BadObject:
            return False
        return True

    def put_document(self, name: str, value: object) -> None:
        self.put(name, envelope.pack_document(value))

    def get_document(self, name: str, kind: type[T]) -> T:
        try:
            return envelope.unpack_document(self.get(name), kind)
        except ValueError as error:
            raise self.bad(name, f"is malformed ({error})") from None

    def bad(self, name: str, problem: str) -> BadObject:
        return BadObject(
            f"{self.store.url}/{name} {problem}. It was skipped; once it is out of the way, "
            f"`recallctl sync` on {name.partition('/')[0]} sends whatever belongs there"
        )

    def _proof(self, name: str, payload: bytes) -> bytes:
        return self.key.digest("object", envelope.signed_part(name, payload))
