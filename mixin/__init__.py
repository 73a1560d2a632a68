"""The one source of the dashboards and alert rules in grafana/ and prometheus/."""
