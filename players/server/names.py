"""Name a model in a run file. A checkpoint's path tells it from others, but is never written."""

import hashlib
import posixpath
from pathlib import PurePosixPath, PureWindowsPath

_DIGEST_LENGTH = 12


def model_settings(model: str) -> dict[str, str]:
    """The header's `model`, and for a path its `checkpoint`: a digest of the whole path."""
    if not (PurePosixPath(model).is_absolute() or PureWindowsPath(model).is_absolute()):
        return {"model": model}
    path = posixpath.normpath(model.replace("\\", "/"))
    digest = hashlib.sha256(path.encode(errors="backslashreplace")).hexdigest()
    return {"model": posixpath.basename(path), "checkpoint": digest[:_DIGEST_LENGTH]}


def served_name(model: object) -> str | None:
    """The name in a server's answer, with a path as "final#1f0c3a9be2d4"."""
    return "#".join(model_settings(str(model)).values()) if model else None
