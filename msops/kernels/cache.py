"""The disk cache of object code. It is disposable: whatever goes wrong with it is a miss."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
from pathlib import Path

MAX_BYTES = 256 << 20
_SUFFIX = ".kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    """`MSOPS_CACHE_DIR`, or `msops` in the user's cache folder."""
    if chosen := os.environ.get("MSOPS_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "msops")


def _entries() -> Path:
    """The folder of entries. They are code that we run, so nobody else may be able to write there."""
    path = folder() / (f"kernels-{os.geteuid()}" if os.name == "posix" else "kernels")
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    _require_private(path.stat())
    return path


def _require_private(status: os.stat_result) -> None:
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        raise PermissionError("another user can write to the kernel cache")


def _digest(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def read(name: str) -> bytes | None:
    """The object code stored as `name`. LLVM aborts the process on damaged code, hence the digest."""
    with contextlib.suppress(OSError), open(_entries() / (name + _SUFFIX), "rb") as file:
        _require_private(os.fstat(file.fileno()))
        digest, code = file.read(_DIGEST_BYTES), file.read()
        if digest == _digest(name, code):
            return code
    return None


def write(name: str, code: bytes) -> None:
    """Store object code atomically, so that racing and killed writers leave a whole entry or none."""
    import tempfile  # slow to import, and a warm start never writes

    with contextlib.suppress(OSError):
        entries = _entries()
        handle, temporary = tempfile.mkstemp(dir=entries, suffix=_SUFFIX)
        try:
            with open(handle, "wb") as file:
                file.write(_digest(name, code) + code)
            os.replace(temporary, entries / (name + _SUFFIX))
        except BaseException:
            os.unlink(temporary)
            raise
        if name.startswith("0"):  # names are hashes, so one write in 16 pays for listing the folder
            trim(entries, MAX_BYTES)


def trim(entries: Path, max_bytes: int) -> None:
    """Delete the entries that were used longest ago, until the rest fit."""
    statuses = {path: path.stat() for path in entries.glob("*" + _SUFFIX)}
    excess = sum(status.st_size for status in statuses.values()) - max_bytes
    for path in sorted(statuses, key=lambda path: statuses[path].st_atime):
        if excess <= 0:
            break
        excess -= statuses[path].st_size
        path.unlink(missing_ok=True)
