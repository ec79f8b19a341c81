"""Who may open a file that we write: no more people than may open what it was made from."""

import contextlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from .addresses import database_of

_ACL = "system.posix_acl_access"


class Access(NamedTuple):
    """What some sources allow, as the three bits of a mode. The default allows only the owner."""

    everyone: int = 0
    members: int = 0  # of the group
    group: int | None = None

    def shared_with(self, other: "Access") -> "Access":
        """What both allow."""
        group = self.group if self.members != self.everyone else other.group
        members = self.for_group(group) & other.for_group(group)
        return Access(self.everyone & other.everyone, members, group)

    def for_group(self, group: int | None) -> int:
        return self.members if group == self.group else self.everyone & self.members


PRIVATE, UNLIMITED = Access(), Access(0o7, 0o7)


def access_of(*sources: object) -> Access:
    """What all of these allow. One that is no file or folder is private, and None is no source."""
    access = UNLIMITED
    for source in (source for source in sources if source is not None):
        if not isinstance(source, str | os.PathLike) or database_of(source):
            return PRIVATE
        for path in (Path(source), *Path(source).rglob("*")):
            access = access.shared_with(_access_of_path(path))
    return access


def _access_of_path(path: Path) -> Access:
    if not (path.is_file() or path.is_dir()):
        return PRIVATE
    facts = path.stat()
    everyone, members = facts.st_mode & 0o7, facts.st_mode >> 3 & 0o7
    # With an ACL the group's bits are only a bound, and say nothing of the group itself.
    return Access(everyone, members & everyone if _acl_of(path) else members, facts.st_gid)


def limit(path: Path, usual_mode: int, access: Access) -> None:
    """Gives a new file as much of its usual mode as `access` allows."""
    if not access.everyone & 0o4:
        _set_acl(path, None)  # which it may have inherited from its folder
    allowed = 0o700 | access.for_group(path.stat().st_gid) << 3 | access.everyone
    path.chmod(stat.S_IMODE(usual_mode) & allowed)


def copy_permissions(source: Path, path: Path) -> None:
    """Gives a file the owner, group, mode and ACL of the one that it replaces."""
    facts = source.stat()
    mode = stat.S_IMODE(facts.st_mode)
    _set_acl(path, _acl_of(source))
    try:
        os.chown(path, facts.st_uid, facts.st_gid)
    except PermissionError:  # a group that we are not in, whose rights must not pass to ours
        mode &= ~0o070 | (mode & 0o7) << 3
    path.chmod(mode)


def _acl_of(path: Path) -> bytes | None:
    with contextlib.suppress(OSError, AttributeError):  # it has none, or the system has no ACLs
        return os.getxattr(path, _ACL)
    return None


def _set_acl(path: Path, acl: bytes | None) -> None:
    if acl is not None:
        os.setxattr(path, _ACL, acl)
    elif _acl_of(path) is not None:
        os.removexattr(path, _ACL)
