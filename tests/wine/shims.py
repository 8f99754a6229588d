"""What Wine 8 does otherwise than Windows. Every Python under Wine imports this as it starts."""

import _overlapped
import ctypes
import os

from psutil import _psutil_windows

_QUERY_LIMITED_INFORMATION = 0x1000
_rename = os.rename
_connect_pipe, _connected = _overlapped.ConnectPipe, set()


def executable_of(pid):
    """psutil asks by a system call that Wine lacks."""
    kernel, path = ctypes.windll.kernel32, ctypes.create_unicode_buffer(4096)
    process = kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid)
    kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.pointer(ctypes.c_ulong(len(path))))
    kernel.CloseHandle(process)
    return path.value


def connect_pipe(name):
    """A Go server holds a pipe's name with an instance that it never reads. Wine hands that one out first."""
    if name not in _connected:
        _connect_pipe(name)
        _connected.add(name)
    return _connect_pipe(name)


def rename(old, new):
    """Wine takes a change of letter case alone for no change."""
    if os.path.normcase(old) == os.path.normcase(new):
        _rename(old, f"{old}~")
        old = f"{old}~"
    _rename(old, new)


_psutil_windows.proc_exe, _overlapped.ConnectPipe, os.rename = executable_of, connect_pipe, rename
