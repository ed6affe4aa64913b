"""Where `app.py`, the samples and the theme are: beside this package, or inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled" / "app.py").exists() else _PACKAGE.parent
