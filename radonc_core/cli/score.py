from typing import TYPE_CHECKING, Annotated

import typer

from radonc_core.cli import options
from radonc_core.cli.output import print_json, printable
from radonc_core.errors import InputError

if TYPE_CHECKING:
    from radonc_core import Assessment

_MOST_FAULTS_LISTED = 50


def score(
    file: Annotated[str, typer.Argument(metavar="FILE", help="JSON Lines or a JSON array; - is standard input.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings, such as verifier.bands=false.")
    ] = None,
    site: options.Sites = None,
    verifier: options.Verifier = None,
    as_json: options.Json = False,
) -> None:
    """Score plans or completions against the guideline.

    Each record has `features` and either `plan` or `completion`. Bad records are listed, and the rest are scored.
    """
    from radonc_core.scoring.library import score_each

    faults = []
    for result in score_each(file, site, verifier, overrides or ()):
        if isinstance(result, InputError):
            faults.append(str(result))
        elif as_json:
            print_json(result.to_json())
        else:
            _print(result)
    if len(faults) > _MOST_FAULTS_LISTED:
        faults[_MOST_FAULTS_LISTED:] = [f"... and {len(faults) - _MOST_FAULTS_LISTED} more bad records."]
    if faults:
        raise InputError("\n".join(faults))


def _print(result: "Assessment") -> None:
    reward = "none" if result.reward is None else f"{result.reward:.3f}"
    name = "" if result.id is None else f"{printable(result.id)}: "
    print(f"{name}{result.verdict}, reward {reward}, group {result.group or 'unsettled'}")
    print(f"  {printable(result.reason)}" + (f" [{', '.join(result.critical)}]" if result.critical else ""))
    for field, credit in result.fields.items():
        print(f"    {field:<16}  {credit.credit:.2f}  {credit.reason}")
