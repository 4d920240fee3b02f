"""Writing that leaves either the whole new file or the old one."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from trafficast.errors import InputError

Destination = str | os.PathLike[str]


def check_destination(path: Destination, suffixes: Sequence[str] = (), inputs: Sequence[object] = ()) -> None:
    """Refuse, before any work is done, a place that cannot take the result or that holds an input."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {path}. End its name with {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    for source in inputs:
        if isinstance(source, str | os.PathLike) and path.exists() and Path(source).exists() and path.samefile(source):
            raise InputError(f"{path} is an input, and would be overwritten. Name another file to write.")


@contextmanager
def replacing(path: Destination) -> Iterator[Path]:
    """A temporary path beside `path`, which takes its place once written."""
    check_destination(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
