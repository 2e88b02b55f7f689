"""Processes that die with nifra, on Windows: a job object kills its own when its handle closes."""

import sys

assert sys.platform == "win32"

import _winapi  # noqa: E402
import ctypes  # noqa: E402
import subprocess  # noqa: E402
from ctypes import wintypes  # noqa: E402

_EXTENDED_LIMITS = 9  # JobObjectExtendedLimitInformation
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class Group:
    id = None
    creation_flags = subprocess.CREATE_NO_WINDOW

    def __init__(self) -> None:
        self._job = _kernel.CreateJobObjectW(None, None)
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        if not self._job or not _kernel.SetInformationJobObject(
            wintypes.HANDLE(self._job),
            _EXTENDED_LIMITS,
            ctypes.byref(limits),
            ctypes.sizeof(limits),
        ):
            raise ctypes.WinError(ctypes.get_last_error())

    def adopt(self, pid: int) -> None:
        """It fails only for a process that has ended already."""
        process = _winapi.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid)
        _kernel.AssignProcessToJobObject(wintypes.HANDLE(self._job), wintypes.HANDLE(process))
        _winapi.CloseHandle(process)

    def kill(self) -> None:
        job, self._job = self._job, None
        if job:
            _winapi.CloseHandle(job)
