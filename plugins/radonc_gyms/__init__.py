"""Gymnasium simulators. After this import, `gymnasium.make` and `make_vec` know each `radonc/<Name>-v0`.

The modules `radiobiology` and `sb3` are public too.
"""

from contextlib import suppress

from radonc_gyms.catalogue import register

# Without the gyms extra the plugins must still load, so that they can name it.
with suppress(ModuleNotFoundError):
    register()
