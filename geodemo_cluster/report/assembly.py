"""The report on census tables that were joined to boundaries."""

from dataclasses import replace

from ..data.assembling import Assembly
from ..data.variables import Variable
from .pages import ReportExtras, render

OWN_SECTIONS = ("data_join", "assembly_files", "assembly_left_out", "assembly_variables")


def assembly_report(assembly: Assembly, extras: ReportExtras) -> str:
    """Make the HTML report on what matched, what was skipped and what is proposed."""
    domains: dict[str, list[Variable]] = {}
    for variable in assembly.variables:
        domains.setdefault(variable.domain, []).append(variable)
    remarks = [note for note in extras.notes if not note.warning]
    return render(
        "assembly",
        extras=replace(extras, notes=[note for note in remarks if note.code not in OWN_SECTIONS]),
        assembly=assembly,
        warnings=[note.text for note in extras.notes if note.warning],
        said={code: [n.text for n in remarks if n.code == code] for code in OWN_SECTIONS},
        people=max((account.people or 0 for account in assembly.accounts), default=0),
        domains=domains,
        has_charts=True,  # it has none to lack
    )
