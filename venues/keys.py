"""Checking an API key and its secret, so that one that cannot sign is refused with the cause."""

import re
import textwrap

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

_BEGIN = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----")


class Unusable(Exception):
    """Its text names the cause, and quotes neither the key nor the secret."""


def usable_secret(key: str, secret: str, takes_private_keys: bool) -> str:
    """The secret as ccxt needs it."""
    if not (key.isascii() and key.isprintable()):
        raise Unusable("The API key has characters that no key can have")
    if begin := _BEGIN.search(secret):
        if not takes_private_keys:
            raise Unusable("This venue takes the API secret that it issued, not a key in PEM form")
        return _private_key(begin[1], secret[begin.end() :])
    if "PRIVATE KEY" in secret or secret.startswith(("ssh-", "PuTTY-")):
        raise Unusable("The secret is not a whole private key in PEM form, from its BEGIN line on")
    if not (secret.isascii() and secret.isprintable()):
        raise Unusable("The secret has characters that no secret can have; copy it again")
    return secret


def check_passphrase(passphrase: str) -> None:
    """It travels in a header."""
    if not passphrase:
        raise Unusable("This venue needs the passphrase that was chosen with the API key")
    if not (passphrase.isascii() and passphrase.isprintable()):
        raise Unusable("The passphrase has characters that no passphrase can have; type it again")


def _private_key(label: str, rest: str) -> str:
    """In its usual layout, however it was pasted: ccxt tells its kind by its length."""
    body, end, _ = rest.partition(f"-----END {label}-----")
    if "PRIVATE KEY" not in label:
        raise Unusable("The secret is a public key or a certificate; give the private key")
    if "OPENSSH" in label:
        raise Unusable("The private key is in OpenSSH's format; give it as PKCS#8 PEM")
    if "ENCRYPTED" in label or ",ENCRYPTED" in body:
        raise Unusable(
            "The private key is protected by a passphrase; give it without one, as "
            "`openssl pkey -in FILE` prints it"
        )
    if not end:
        raise Unusable("The private key is cut off before its END line; give all of its lines")
    lines = textwrap.wrap("".join(body.replace("\\n", "").split()), 64)
    pem = "\n".join([f"-----BEGIN {label}-----", *lines, end])
    try:
        key = serialization.load_pem_private_key(pem.encode(), password=None)
    except TypeError, ValueError, UnsupportedAlgorithm:
        raise Unusable("The private key is damaged; copy it again") from None
    if not isinstance(key, Ed25519PrivateKey | RSAPrivateKey):
        raise Unusable("The private key is neither Ed25519 nor RSA")
    return pem
