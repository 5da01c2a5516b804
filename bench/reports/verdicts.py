"""A diagnosis in plain sentences."""

from zbench.analysis.diagnostics import Diagnosis


def sentences(diagnosis: Diagnosis) -> list[str]:
    """The causes whose intervals exclude zero, largest first."""
    supported = [
        (figure.estimate, cause)
        for cause, figure in (diagnosis.causes or {}).items()
        if figure.estimate and figure.ci and figure.ci[0] > 0
    ]
    return [f"Loses {100 * size:.0f} points to {cause}." for size, cause in sorted(supported)[::-1]]
