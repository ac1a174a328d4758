"""Telling the user's own code from that of libraries."""

import sysconfig
from types import CodeType, ModuleType

LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")


def is_installed(code: CodeType) -> bool:
    return _is_a_librarys(code.co_filename)


def is_the_users(module: ModuleType) -> bool:
    path = vars(module).get("__file__")
    return not _is_a_librarys(path) if path else module.__name__ == "__main__"


def _is_a_librarys(path: str) -> bool:
    return path.startswith(LIBRARIES) or "site-packages" in path
