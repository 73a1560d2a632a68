#!/bin/sh
# Brings up the stack, first adding to .env any secret that it lacks. Usage: compose/up.sh [REPLICAS]
set -eu
cd "$(dirname "$0")/.."

case "${1:-1}" in
    *[!0-9]* | 0*) echo "The number of replicas must be 1 or more, not '$1'." >&2; exit 2 ;;
esac

umask 077
touch .env
for name in ESD_INGEST_TOKEN ESD_REVIEW_TOKEN GRAFANA_PASSWORD POSTGRES_PASSWORD; do
    if ! grep -Eq "^[[:space:]]*(export +)?$name *= *[^[:space:]]" .env; then
        [ -z "$(tail -c 1 .env)" ] || echo >> .env
        echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >> .env
        chmod 600 .env
    fi
done

if ! docker compose version > /dev/null 2>&1; then
    echo "The stack needs Docker with the Compose plugin. Without it, try: esd demo --serve" >&2
    exit 2
fi

# The lone server and the balancer take the same name and port, so one makes way for the other.
if [ -n "${1:-}" ]; then
    docker compose stop esd
    docker compose --profile replicas up --build --wait --scale esd=0 --scale replica="$1"
else
    docker compose --profile replicas stop balancer replica postgres
    docker compose up --build --wait
fi

cat <<END

Recommendations  http://localhost:8318    sign in with ESD_REVIEW_TOKEN from .env
Grafana          http://localhost:3000    sign in as admin, with GRAFANA_PASSWORD from .env
Prometheus       http://localhost:9090
Alertmanager     http://localhost:9093
Jaeger           http://localhost:16686
Send traces to   localhost:4317 (OTLP/gRPC) or http://localhost:4318 (OTLP/HTTP)
END
