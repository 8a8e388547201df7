"""Imports LightGBM quickly, and says what is missing if it cannot load."""

import sys

from legato.errors import LegatoError

__all__ = ["Booster", "LightGBMError"]

# LightGBM imports these wherever they are installed, which takes a second and 100 MB. Legato gives it only arrays,
# so None makes them look absent for this one import.
_hidden = [name for name in ("pandas", "sklearn") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    from lightgbm import Booster
    from lightgbm.basic import LightGBMError
except OSError as error:
    if "libomp" in str(error) or "libgomp" in str(error):
        remedy = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1, or your system's libgomp"
        raise LegatoError(f"LightGBM needs the OpenMP library, which is missing: {remedy}") from error
    raise
finally:
    for _name in _hidden:
        del sys.modules[_name]
