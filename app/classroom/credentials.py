"""Keys and sign-in tokens. The database stores only their digests."""

import asyncio
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from hashlib import scrypt, sha256
from time import time

from sqlalchemy import Connection

from ..store.classes import tokens
from ..store.database import Database, delete_row, load_rows

# Teachers and assistants often sign in on a shared lecture room computer.
STAFF_TOKEN_SECONDS = 12 * 3600


def hash_secret(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def generate_secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Token:
    """One signed-in device. Exactly one of `student_id`, `assistant_id` and `key_hash` is set."""

    digest: str
    student_id: str | None = None
    assistant_id: str | None = None
    key_hash: str | None = None  # Of the teacher key that the token was exchanged for.
    expires_at: float | None = None

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time()


class CredentialStore:
    def __init__(self, database: Database, teacher_key: str) -> None:
        self._database = database
        self._key_digest = hash_secret(teacher_key)
        # This hash is stored, and a key that the teacher chose can be weak, so it must be slow.
        self._key_hash = scrypt(
            self._key_digest.encode(), salt=b"teacher key", n=2**14, r=8, p=1, dklen=32
        ).hex()
        self._tokens: dict[str, Token] = {}
        self._revoked = asyncio.Event()

    async def load_tokens(self) -> None:
        """Delete the tokens that expired or belong to another teacher key, and load the rest."""

        def load_valid_tokens(connection: Connection) -> list[Token]:
            connection.execute(tokens.delete().where(tokens.c.expires_at <= time()))
            connection.execute(tokens.delete().where(tokens.c.key_hash != self._key_hash))
            return [Token(**row) for row in load_rows(connection, tokens)]

        self.index_tokens(await self._database.write(load_valid_tokens))

    def index_tokens(self, stored_tokens: Iterable[Token]) -> None:
        self._tokens |= {token.digest: token for token in stored_tokens}

    def replace_tokens(self, digests: Iterable[str], stored_tokens: Iterable[Token]) -> None:
        """Adopt `stored_tokens`, which are all that the database has for `digests`."""
        valid = {
            token.digest: token
            for token in stored_tokens
            if token.key_hash in (None, self._key_hash)
        }
        for digest in digests:
            if digest not in valid and digest in self._tokens:
                del self._tokens[digest]
                self.notify_revoked()
        self._tokens |= valid

    def list_student_tokens(self, student_id: str) -> list[Token]:
        return [token for token in self._tokens.values() if token.student_id == student_id]

    def is_teacher_key(self, key: str) -> bool:
        return secrets.compare_digest(hash_secret(key), self._key_digest)

    def find_token(self, secret: str) -> Token | None:
        token = self._tokens.get(hash_secret(secret))
        return token if token and not token.is_expired else None

    async def create_staff_token(self, assistant_id: str | None) -> str:
        """Return the secret of a new token for an assistant, or for the teacher if None."""
        secret = generate_secret()
        token = Token(
            hash_secret(secret),
            assistant_id=assistant_id,
            key_hash=None if assistant_id else self._key_hash,
            expires_at=time() + STAFF_TOKEN_SECONDS,
        )
        await self._database.write(
            lambda connection: connection.execute(tokens.insert().values(asdict(token)))
        )
        self.index_tokens([token])
        return secret

    async def revoke_token(self, secret: str) -> None:
        if (digest := hash_secret(secret)) in self._tokens:
            await self._database.write(delete_row, tokens, digest)
            self._tokens.pop(digest, None)
            self.notify_revoked()

    def notify_revoked(self) -> None:
        """Make open streams check their credentials again."""
        self._revoked.set()
        self._revoked.clear()

    async def wait_for_revocation(self) -> None:
        await self._revoked.wait()
