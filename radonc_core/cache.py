import os
from pathlib import Path


def cache_folder() -> Path:
    """Where downloads are kept: `RADONC_CACHE_DIR`, or the user's cache."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("RADONC_CACHE_DIR") or user_cache_path("radonc")).expanduser().absolute()
