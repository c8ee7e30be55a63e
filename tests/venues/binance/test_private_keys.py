from base64 import b64decode
from dataclasses import replace
from urllib.parse import unquote

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from venues import registry

KINDS = {
    "ed25519": (ed25519.Ed25519PrivateKey.generate, ()),
    "rsa": (lambda: rsa.generate_private_key(65537, 2048), (padding.PKCS1v15(), hashes.SHA256())),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " ", "\\n"])
def test_a_private_key_signs_orders_and_subscriptions(local_desk, redis, kind, line_end):
    generate, scheme = KINDS[kind]
    desk, key, sent = local_desk(), generate(), []
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()

    class Recorder:
        def send(self, request):
            sent.append(request)
            return desk.transport.send(request)

    connection = replace(desk.connection, secret=pem.replace("\n", line_end))
    venue = registry.connect("binance-spot", connection, redis, Recorder())
    venue.place(desk.order(), venue.now())
    payload, _, signature = sent[-1].body.decode().partition("&signature=")
    key.public_key().verify(b64decode(unquote(signature)), payload.encode(), *scheme)

    params = venue._credentials()
    payload = f"apiKey={desk.key}&timestamp={params['timestamp']}"
    key.public_key().verify(b64decode(params["signature"]), payload.encode(), *scheme)
