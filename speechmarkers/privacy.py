"""Who may read what we create on a disk: its owner, and a group only where the folder is set up for one."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_DEFAULT_ACL = "system.posix_acl_default"


def make_folder(folder: Path) -> None:
    """Creates it, and any missing folder above it. One that exists keeps its mode."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    mode = stat.S_IRWXU | _group_rights(folder.parent)
    try:
        folder.mkdir(mode)
    except FileExistsError:
        if not folder.is_dir():
            raise
        return
    if mode & stat.S_IRWXG:
        _set_mode(folder, mode | (folder.parent.stat().st_mode & stat.S_ISGID))


def new_file_mode(folder: Path) -> int:
    return stat.S_IRUSR | stat.S_IWUSR | (_group_rights(folder) & ~stat.S_IXGRP)


def create_stand_in(partial: Path, target: Path) -> int:
    """Opens a new file that is to take the target's place, with the target's mode and group if it exists."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    descriptor = os.open(partial, flags, stat.S_IRUSR | stat.S_IWUSR)
    try:
        earlier = target.stat()
    except FileNotFoundError:
        _set_mode(partial, new_file_mode(target.parent))
        return descriptor
    mode = stat.S_IMODE(earlier.st_mode)
    if earlier.st_gid != os.fstat(descriptor).st_gid:
        try:
            os.chown(partial, -1, earlier.st_gid)
        except OSError:
            # The rights were meant for another group than the one that the new file has.
            mode &= ~stat.S_IRWXG
    _set_mode(partial, mode)
    return descriptor


def _group_rights(folder: Path) -> int:
    """A folder with the setgid bit or a default ACL is set up for a group, whose rights it passes on."""
    mode = folder.stat().st_mode
    if mode & stat.S_ISGID or _has_default_acl(folder):
        return mode & stat.S_IRWXG
    return 0


def _has_default_acl(folder: Path) -> bool:
    try:
        return _DEFAULT_ACL in os.listxattr(folder)
    except (AttributeError, OSError):
        return False


def _set_mode(path: Path, mode: int) -> None:
    # FAT drives and some network shares have no modes.
    with suppress(OSError):
        path.chmod(mode)
