# Jaeger's own default keeps 100,000 traces in memory, which is gigabytes when they hold prompts.
extensions:
  jaeger_storage:
    backends:
      recent:
        memory:
          max_traces: 5000
  jaeger_query:
    storage:
      traces: recent
    http:
      endpoint: 0.0.0.0:16686

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        # As large as the Collector takes, or it would have to discard a batch that it had acknowledged.
        max_recv_msg_size_mib: 20

exporters:
  jaeger_storage_exporter:
    trace_storage: recent

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
