"""From `--site a`, `a,b` or `all` to the sites themselves."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from radonc_core import registry
from radonc_core.contracts.site import Site
from radonc_core.errors import InputError

ALL = "all"

log = logging.getLogger("radonc")


def site_names(choice: str | None) -> list[str]:
    """In order of name, so that `a,b` and `b,a` are one run. `all` is every site that loads."""
    names = sorted(_named(choice))
    if not names:
        raise InputError(f"Name a site with --site: {ALL}, or some of {', '.join(registry.names('site'))}.")
    for name in {*names} - {ALL}:
        registry.load("site", name)
    return list(registry.load_all("site")) if ALL in names else names


def create_sites(choice: str | None, settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Site]:
    """`settings` are by site. Those of a site that is not chosen are checked all the same."""
    names = site_names(choice)
    created = {name: registry.create("site", name, settings.get(name)) for name in dict.fromkeys([*names, *settings])}
    sites = {}
    for name in names:
        if (declared := created[name].guideline.site) == name:
            sites[name] = created[name]
            continue
        # Cases go by their guideline's name, so this site's would be scored as another's, or not at all.
        message = f"The site {name!r} has a guideline for {declared!r}. Give its entry point and `site=` one name."
        if name in _named(choice):
            raise InputError(message)
        log.warning("%s", message)
    return sites


def _named(choice: str | None) -> set[str]:
    return {name.strip() for name in (choice or "").split(",")} - {""}
