"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Sites = Annotated[
    str | None, typer.Option(metavar="NAME", help="A disease site, a,b or all. `radonc plugins` lists them.")
]
Data = Annotated[
    list[str] | None,
    typer.Option(metavar="SOURCE", help="synthetic (default), tcga, or TCGA's files or their folder. Mix them as a,b."),
]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="quick (default), smoke or paper.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML file of settings, laid over the preset.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings, such as data.size=300.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Verifier = Annotated[str | None, typer.Option(metavar="NAME", help="graded (default), risk_aware or lenient.")]
