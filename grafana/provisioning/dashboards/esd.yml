apiVersion: 1

providers:
  - name: esd-otel
    folder: ESD
    type: file
    options:
      path: /etc/grafana/dashboards
