"""Ed25519 key pairs, in the PEM files that OpenSSL reads and writes."""

import os
from contextlib import ExitStack
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner, SSlibKey

from forgetcheck.spec.errors import BadInput

MAX_BYTES = 1 << 16


def generate_keys(name: str) -> tuple[Path, Path]:
    """Writes NAME.key and NAME.pub, or neither. It never replaces a file."""
    if not Path(name).name or name.endswith(os.sep):
        raise BadInput(f"{name!r} is not a name for a key; try `forgetcheck keygen vendor`")
    private, public = Path(f"{name}.key"), Path(f"{name}.pub")
    key = Ed25519PrivateKey.generate()
    public_pem = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    with ExitStack() as undo:
        for file, pem, mode in (
            (public, public_pem, 0o644),
            (private, CryptoSigner(key).private_bytes, 0o600),
        ):
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
                    undo.callback(file.unlink)
                    stream.write(pem)
            except OSError as error:
                raise BadInput(f"cannot create {file}: {error.strerror}; no key was written") from error
        undo.pop_all()
    return private, public


def load_signer(file: Path) -> CryptoSigner:
    try:
        return CryptoSigner(serialization.load_pem_private_key(_read(file), password=None))
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise BadInput(f"{file}: not an unencrypted PEM private key, such as keygen's NAME.key") from error


def load_public_key(file: Path) -> SSlibKey:
    try:
        return SSlibKey.from_crypto(serialization.load_pem_public_key(_read(file)))
    except (ValueError, UnsupportedAlgorithm) as error:
        raise BadInput(f"{file}: not a PEM public key, such as keygen's NAME.pub") from error


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from error
