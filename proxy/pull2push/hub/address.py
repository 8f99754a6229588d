"""Where this user's hub for this build listens. Relays import this, so it needs almost nothing."""

import os
import sys
from binascii import crc32

import pull2push
from pull2push.home import folder

SECRET_LENGTH = 64
# The shortest limit on a socket's path is that of macOS, 104 bytes.
_MAX_FOLDER = 70


def loopback() -> bool:
    """Whether the hub listens on a TCP port, guarded by a secret, in place of a Unix socket."""
    return sys.platform == "win32" or os.environ.get("PULL2PUSH_TRANSPORT") == "loopback"


def build() -> str:
    """Differs between installations, and after any upgrade of this one."""
    package = os.path.dirname(pull2push.__file__)
    identity = f"{pull2push.__version__} {sys.version} {package} {folder('config')} {loopback()}"
    if os.path.dirname(package).endswith(("site-packages", "dist-packages")):
        info = os.stat(pull2push.__file__)  # an installer replaces every file, so one speaks for all
        return _digest(f"{identity} {info.st_mtime_ns} {info.st_ino}")
    return _digest(f"{identity} {_last_edit(package)}")


def _last_edit(checkout: str) -> int:
    folders, newest = [checkout], 0
    for each in folders:
        for entry in os.scandir(each):
            if entry.name.endswith((".py", ".toml")):
                newest = max(newest, entry.stat().st_mtime_ns)
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    return newest


def run_folder() -> str:
    """A folder that only this user can enter. Raises OSError if there can be none."""
    own = os.path.join(folder("state"), "run")
    if sys.platform == "win32":  # where the user's profile is private already
        os.makedirs(own, 0o700, exist_ok=True)
    else:
        own = _for_sockets(own)
    return own


def stem() -> str:
    """The path of this build's hub files, without an extension."""
    return os.path.join(run_folder(), f"hub-{build()}")


def _digest(text: str) -> str:
    return f"{crc32(os.fsencode(text)):08x}"


if sys.platform != "win32":

    def _for_sockets(own: str) -> str:
        if len(os.fsencode(own)) <= _MAX_FOLDER:
            try:
                return _private(own)
            except OSError:  # a read-only or full home
                pass
        return _private(f"/tmp/pull2push-{os.getuid()}-{_digest(own)}")

    def _private(path: str) -> str:
        if not os.path.lexists(path):
            os.makedirs(path, 0o700, exist_ok=True)
        info = os.lstat(path)
        if info.st_uid != os.getuid() or os.path.islink(path) or not os.access(path, os.W_OK):
            raise PermissionError(f"{path} is not a folder of this user's own")
        if info.st_mode & 0o077:
            os.chmod(path, 0o700)
        return path
