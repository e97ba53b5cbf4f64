# The whole stack on one machine. It reads its four secrets from the environment, or from a file named .env.
services:
  gateway:
    build: .
    command: [serve, --host, 0.0.0.0, --config, /etc/decide/replicated.yaml]
    environment:
      TYPESAFE_API_KEY: ${TYPESAFE_API_KEY:?set it to your TypeSafe key}
      DECIDE_API_KEY: ${DECIDE_API_KEY:?set it to the key that callers will send}
      LEDGER_URL: postgresql://decide@postgres/decide
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose one}
      REDIS_URL: redis://redis:6379/0
    ports: ["127.0.0.1:8400:8400"]
    # Records wait in the spool while PostgreSQL is away, so it must outlive the container.
    volumes: ["./config:/etc/decide:ro", "spool:/data"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    stop_grace_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: decide
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, decide]
      interval: 2s
      retries: 30
    volumes: ["ledger:/var/lib/postgresql/data"]
    restart: unless-stopped

  redis:
    image: valkey/valkey:8
    # Nothing here needs saving: spending is restored from the ledger.
    command: [valkey-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-ttl]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./config/prometheus:/etc/prometheus:ro", "metrics:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose one}
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./config/grafana:/etc/grafana/provisioning:ro"]
    restart: unless-stopped

volumes:
  spool:
  ledger:
  metrics:
