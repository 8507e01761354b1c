import sys
from typing import Annotated

import typer


def guideline(site: Annotated[str, typer.Argument(metavar="SITE", help="A disease site, a,b or all.")]) -> None:
    """Print a site's rules and their sources as Markdown, for a clinician to check."""
    from radonc_core.clinical.page import page
    from radonc_core.sites import create_sites

    text = "\n".join(page(one.guideline) for one in create_sites(site, {}).values())
    # Markdown is UTF-8 whatever the console's encoding, which may lack the signs of comparison.
    sys.stdout.buffer.write(text.encode())
