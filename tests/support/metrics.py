"""Reading Prometheus samples."""

from prometheus_client.parser import text_string_to_metric_families


def total(families, name, **labels):
    """The sum of the matching series, or None if there is none."""
    samples = (sample for family in families for sample in family.samples)
    values = [sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()]
    return sum(values) if values else None


def metric(exposition, name, **labels):
    """The same from a scraped page, with zero if there is none."""
    return total(text_string_to_metric_families(exposition), name, **labels) or 0
