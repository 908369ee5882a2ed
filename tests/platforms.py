"""Marks for the tests that Windows, or wine in its place, cannot run."""

import ctypes
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")

needs_links = pytest.mark.skipif(IS_WINDOWS, reason="wine makes no symbolic link, nor Windows without a privilege")
needs_certificates = pytest.mark.skipif(IS_WINE, reason="wine trusts any authority, and no certificate of an address")
