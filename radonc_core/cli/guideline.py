from typing import Annotated

import typer


def guideline(site: Annotated[str, typer.Argument(metavar="SITE", help="A disease site, a,b or all.")]) -> None:
    """Print a site's rules and their sources as Markdown, for a clinician to check."""
    from radonc_core.clinical.page import page
    from radonc_core.sites import create_sites

    print("\n".join(page(one.guideline) for one in create_sites(site, {}).values()), end="")
