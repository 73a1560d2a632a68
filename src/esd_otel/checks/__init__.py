"""From a run to findings, and from findings to one risk."""

from esd_otel.checks.assessor import Assessor
from esd_otel.checks.baseline import Baseline, Summary
from esd_otel.checks.baselines import Baselines

__all__ = ["Assessor", "Baseline", "Baselines", "Summary"]
