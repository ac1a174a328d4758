"""Telling the user's own code from that of libraries."""

import sysconfig
from types import CodeType

LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")


def is_installed(code: CodeType) -> bool:
    return code.co_filename.startswith(LIBRARIES) or "site-packages" in code.co_filename
