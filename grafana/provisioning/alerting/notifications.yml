apiVersion: 1

# ALERT_TYPE is webhook or slack; both take their address as `url`.
contactPoints:
  - orgId: 1
    name: esd-warnings
    receivers:
      - uid: esd-warnings
        type: $ALERT_TYPE
        settings:
          url: $ALERT_URL
  - orgId: 1
    name: esd-pages
    receivers:
      - uid: esd-pages
        type: $ALERT_TYPE
        settings:
          url: $PAGE_URL

# This replaces the whole policy tree. In a Grafana that has one already, leave it out and add these routes to yours.
policies:
  - orgId: 1
    receiver: esd-warnings
    group_by: [alertname, workflow]
    repeat_interval: 24h
    routes:
      - receiver: esd-pages
        object_matchers: [[severity, "=", critical]]
        repeat_interval: 4h
