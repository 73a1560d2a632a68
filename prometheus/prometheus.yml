global:
  scrape_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # Each replica by its own address: through the balancer, their counters would be mixed into one series.
  - job_name: esd-server
    dns_sd_configs:
      - names: [esd-servers]
        type: A
        port: 4318
    authorization:
      credentials_file: /run/secrets/esd_ingest_token
