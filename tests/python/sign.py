"""Signs answers as a host would, from docs/reference/signing.md and a stock JWT library alone.

sign.py pem NAME                  prints a private key
sign.py jwk NAME ADDRESS          prints its public half
sign.py sign NAME [TYP] < ANSWERS prints each answer with an attestation
sign.py verify NAME < ANSWERS     fails unless each attestation is good

A key derives from its name, so it is for tests only. A name that starts with `p256` gives a P-256 key.
"""

import hashlib
import json
import sys
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

Json = dict[str, Any]
Key = ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey
TYPE = "precedent-answer-v1+jwt"


def private_key(name: str) -> tuple[Key, str]:
    seed = hashlib.sha256(name.encode()).digest()
    if name.startswith("p256"):
        return ec.derive_private_key(int.from_bytes(seed), ec.SECP256R1()), "ES256"
    return ed25519.Ed25519PrivateKey.from_private_bytes(seed), "EdDSA"


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def normalised(capabilities: list[Json], owner: Json) -> list[Json]:
    # Several capabilities would have to be sorted by ICU's root collation.
    [only] = capabilities
    return [{**only, "actions": sorted(set(only["actions"])), "resource": {"owner": owner, **only["resource"]}}]


def version(answer: Json) -> str:
    key = answer["key"]
    key_digest = digest({**key, "capabilities": normalised(key["capabilities"], key["owner"]), "version": "1"})
    material = {"keyDigest": key_digest, "outcome": answer["outcome"], "version": "1"}
    if answer["outcome"] == "approved":
        bounds = dict(answer["constraints"])
        if "purposes" in bounds:
            bounds["purposes"] = sorted(set(bounds["purposes"]))
        material |= {"capabilities": normalised(answer["capabilities"], key["owner"]), "constraints": bounds}
    return digest(material)


def claims(answer: Json) -> Json:
    directions = answer.get("metadata", {}).get("precedent")
    return {
        "sub": f"human:{answer['decidedBy']['userId']}",
        "namespaceId": answer["key"]["namespaceId"],
        "requestId": answer["requestId"],
        "version": version(answer),
        "decidedAt": answer["decidedAt"],
        **({"precedent": directions} if directions else {}),
    }


def main(command: str, name: str, argument: str = "") -> None:
    key, algorithm = private_key(name)
    if command == "pem":
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        print(pem.decode(), end="")
    elif command == "jwk":
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
        print(json.dumps({**public, "kid": name, "sub": argument}))
    elif command == "sign":
        for answer in map(json.loads, sys.stdin):
            token = jwt.encode(claims(answer), key, algorithm, headers={"typ": argument or TYPE, "kid": name})
            print(json.dumps({**answer, "attestation": token}))
    else:
        for answer in map(json.loads, sys.stdin):
            assert jwt.decode(answer["attestation"], key.public_key(), [algorithm]) == claims(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
