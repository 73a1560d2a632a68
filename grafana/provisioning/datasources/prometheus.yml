apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 15s
      httpMethod: POST
      exemplarTraceIdDestinations:
        - name: trace_id
          # Provisioning reads a single $ as an environment variable.
          url: http://localhost:8318/traces/$${__value.raw}
          urlDisplayLabel: Open the recommendation
