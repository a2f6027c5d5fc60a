"""The age key: it encrypts objects, and the secrets that name and sign them derive from it."""

import hmac
import os
import re
from pathlib import Path

import pyrage

from recallctl.protocol.files import private
from recalld.archive.durable import make_folder, sync_folder
from recalld.errors import Conflict

_SECRET = re.compile(rb"^AGE-SECRET-KEY-1[0-9A-Z]+", re.M)
_MAX_FILE_BYTES = 1 << 16


class Key:
    def __init__(self, identity: pyrage.x25519.Identity) -> None:
        self._identity = identity
        self._secret = str(identity).encode()
        self.public = str(identity.to_public())

    @classmethod
    def generate(cls) -> "Key":
        return cls(pyrage.x25519.Identity.generate())

    @classmethod
    def read(cls, path: str) -> "Key":
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                found = _SECRET.search(file.read(_MAX_FILE_BYTES) or b"")
            return cls(pyrage.x25519.Identity.from_str(found[0].decode() if found else ""))
        except OSError as error:
            raise Conflict(f"cannot read the key {path}: {error.strerror}") from None
        except pyrage.IdentityError:
            raise Conflict(f"{path} holds no age key (a line AGE-SECRET-KEY-1...)") from None

    def write(self, path: str) -> None:
        """As `age-keygen` does. A file that is there is never replaced."""
        try:
            make_folder(Path(path).parent)
            with open(path, "xb", opener=private) as file:
                file.write(b"# public key: %s\n%s\n" % (self.public.encode(), self._secret))
                file.flush()
                os.fsync(file.fileno())
            sync_folder(Path(path).parent)
        except OSError as error:
            raise Conflict(f"cannot write the key {path}: {error.strerror}") from None

    def digest(self, purpose: str, data: bytes = b"") -> bytes:
        return hmac.digest(hmac.digest(self._secret, purpose.encode(), "sha256"), data, "sha256")

    def tag(self, *local: object, length: int = 16) -> str:
        """Name something, in a way that tells nothing to whoever lacks the key."""
        text = "\0".join(map(str, local)).encode(errors="surrogatepass")
        return self.digest("name", text).hex()[:length]

    def decrypt(self, data: bytes) -> bytes | None:
        try:
            plain: bytes = pyrage.decrypt(data, [self._identity])
        except (pyrage.DecryptError, OSError):
            return None
        return plain


def read_expected(path: str, public: str) -> Key:
    key = Key.read(path)
    if key.public != public:
        raise Conflict(f"{path} now holds another key than at setup; put the right one back")
    return key


def is_recipient(text: str) -> bool:
    try:
        pyrage.x25519.Recipient.from_str(text)
    except pyrage.RecipientError:
        return False
    return True


def encrypt(data: bytes, recipients: list[str]) -> bytes:
    sealed: bytes = pyrage.encrypt(data, list(map(pyrage.x25519.Recipient.from_str, recipients)))
    return sealed
