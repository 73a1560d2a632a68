"""Reading, replacing and finding the user's files. Each failure is an `InputError` that names the file."""

from __future__ import annotations

import shutil
import uuid
from pathlib import Path

from esd_otel.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def replace_file(path: Path, text: str) -> None:
    """A reader finds the old file or the new one, never a part."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A link or a device, such as /dev/stdout, must be written through and not replaced.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_text(text, encoding="utf-8", newline="\n")
            return
        draft = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a file that can be written.") from None


def files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In order, whatever the case of their names, and leaving out hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(suffixes)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
