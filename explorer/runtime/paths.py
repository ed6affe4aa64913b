"""The folder of `app.py`, the samples and the theme: the checkout, or `bundled/` in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled" / "app.py").exists() else _PACKAGE.parent
