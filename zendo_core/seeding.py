"""Random numbers that are the same on every machine, Python and NumPy."""

import hashlib


def derive_seed(*parts: object) -> int:
    """A 63-bit number that depends on the parts' text and nothing else."""
    text = "\x1f".join(map(str, parts)).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(text).digest()[:8], "big") >> 1
