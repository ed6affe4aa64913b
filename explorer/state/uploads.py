"""Taking files from visitors, within what the host allows. Uploads are never written to disk."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engine import InputError, memory
from engine.caching import cached_property
from engine.data.reading import limits
from engine.data.reading.content import read_content
from engine.data.reading.large import files_in
from engine.data.reading.notes import quote
from engine.data.reading.pieces import file_stamp
from explorer.runtime.hosting import host
from explorer.runtime.limits import within_limits
from explorer.state.session import queue_message
from explorer.state.workspace import PROJECT

# A local file beyond this size is not read whole, and the app explores a sample of it.
MAX_WHOLE_FILE_BYTES = 100 * 2**20
# A model's or a project's JSON takes this many times its size while it is parsed.
_PARSED_COPIES = 10


@dataclass(frozen=True, eq=False)
class UserFile:
    """A file that the visitor has uploaded, pasted, or opened by its path."""

    name: str
    content: bytes
    path: Path | None = None  # if it is a local file, whose content is left out if it is large

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the content, or for a large file that of its paths, sizes and times."""
        if self.content or not self.path:
            return hashlib.sha256(self.content).hexdigest()
        stamps = [(file, *file_stamp(file)) for file in files_in(self.path)[0]]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()


def admit(name: str, content: bytes) -> UserFile:
    """Accept an upload, unless it is too large. A project may be as large as its table makes it."""
    settings = host()
    if not settings.uploads:
        raise InputError("This host takes no uploads.")
    most_mb = settings.project_mb if PROJECT.is_in(content) else settings.upload_mb
    with limits.lowered(limits.ReadingLimits(size=int(most_mb * 2**20))):
        limits.check_bytes(len(content))
    return UserFile(name, content)


def open_upload(name: str, content: bytes, take: Callable[[UserFile], None]) -> None:
    """Admit an upload and pass it to `take`. If either fails, the page says why."""
    try:
        with within_limits("Opening it"):
            upload = admit(name, content)
            cause = f"a file of {len(content) / 2**20:,.0f} MB"
            memory.require(memory.Need(_PARSED_COPIES * len(content), cause, "rows or trees"))
            take(upload)
    except InputError as error:
        queue_message(f"{quote(name)} could not be opened. {error}")


def open_path(text: str, take: Callable[[UserFile], None]) -> None:
    """Pass a local file or folder to `take`. A host must never offer this to its visitors."""
    path = Path(os.path.expanduser(text.strip().strip("\"'")))
    try:
        if "\0" in text or not (os.path.isfile(path) or os.path.isdir(path)):
            raise InputError("There is no such file or folder.")
        is_large = path.is_dir() or path.stat().st_size > MAX_WHOLE_FILE_BYTES
        content = b"" if is_large else read_content(path, MAX_WHOLE_FILE_BYTES, limits.check_bytes)
        take(UserFile(path.resolve().name, content, path.resolve()))
    except InputError as error:
        queue_message(f"{quote(path.name or text)} could not be opened. {error}")
