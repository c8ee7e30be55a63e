# One container per role, behind a TLS proxy. docs/deploying.md says what goes into .env.
name: madaiops

x-role: &role
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgresql://madaiops:${POSTGRES_PASSWORD:?}@postgres/madaiops
    REDIS_URL: redis://redis
    MADAIOPS_PUBLIC_URL: ${MADAIOPS_PUBLIC_URL:?}
    MADAIOPS_HEARTBEAT_URL: ${MADAIOPS_HEARTBEAT_URL:-}
    MADAIOPS_TIME_ZONE: ${MADAIOPS_TIME_ZONE:-}
    MADAIOPS_CURRENCY: ${MADAIOPS_CURRENCY:-}
    MADAIOPS_SECRET_KEY: ${MADAIOPS_SECRET_KEY:?}
    MADAIOPS_ENCRYPTION_KEY: ${MADAIOPS_ENCRYPTION_KEY:?}
    MADAIOPS_METRICS_TOKEN: ${MADAIOPS_METRICS_TOKEN:?}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *role
    command: web --host 0.0.0.0
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
  submit: { <<: *role, command: worker --queue submit }
  reconcile: { <<: *role, command: worker --queue reconcile }
  timer: { <<: *role, command: timer }
  streams: { <<: *role, command: streams }

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      MADAIOPS_PUBLIC_URL: ${MADAIOPS_PUBLIC_URL:?}
      MADAIOPS_WEB: web:8000
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    # A failed statement's text and values may hold secrets, so they stay out of the log.
    command: >-
      -c max_connections=250 -c jit=off
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: madaiops
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U madaiops
      interval: 2s

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  certificates:
  database:
