# Oddson on PostgreSQL, Redis and Celery. It needs two secrets in .env, where any setting
# from docs/settings.md can go too:
#
#   printf 'ODDSON_SECRET_KEY=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env
#   docker compose up --detach --build && docker compose logs web

x-oddson: &oddson
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    ODDSON_SECRET_KEY: "${ODDSON_SECRET_KEY:?is missing from .env; see the top of docker-compose.yml}"
    ODDSON_LOG_FORMAT: "${ODDSON_LOG_FORMAT:-json}"
    DATABASE_URL: postgres://oddson@postgres:5432/oddson
    PGPASSWORD: &password "${POSTGRES_PASSWORD:?is missing from .env; see the top of docker-compose.yml}"
    REDIS_URL: redis://redis:6379/0
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *oddson
    command: [oddson, serve, --host, 0.0.0.0, --port, "8000", --workers, "${WEB_WORKERS:-2}"]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *oddson
    command: [oddson, worker, --alive-file, /tmp/alive]
    healthcheck:
      test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    shm_size: 256mb
    command: [postgres, -c, shared_buffers=1GB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: oddson
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, oddson]
      interval: 5s
      start_period: 30s

  # It only carries reminders to run the jobs, so it keeps nothing.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, ""]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

volumes:
  postgres: {}
