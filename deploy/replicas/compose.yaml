# Replicas behind nginx on PostgreSQL. See docs/replicas.md.
name: backprop-replicas

services:
  nginx:
    image: nginx:stable
    # The image's default of 1,024 connections per worker admits about 70 open pages.
    command:
      - sh
      - -c
      - >-
        sed -i 's/worker_connections .*/worker_connections 30000;/' /etc/nginx/nginx.conf
        && exec nginx -g 'daemon off;'
    ulimits:
      nofile: 65536
    ports:
      - "${BACKPROP_BIND:-127.0.0.1}:${BACKPROP_PORT:-8000}:8000"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on: [playground]
    restart: unless-stopped

  playground:
    build: ../..
    image: backprop-playground
    scale: 2
    environment:
      BACKPROP_REPLICA: "true"
      BACKPROP_DATABASE_URL: postgresql://backprop:${POSTGRES_PASSWORD:?}@database/backprop
      BACKPROP_TEACHER_KEY: ${BACKPROP_TEACHER_KEY:?}
      # No port is published, so only nginx and the other replicas can connect.
      FORWARDED_ALLOW_IPS: "*"
      BACKPROP_WORKERS:
      BACKPROP_SEATS:
      BACKPROP_MAX_UPLOAD_MEGABYTES:
      BACKPROP_MEMBERS_ONLY:
      BACKPROP_PUBLIC_URL:
      BACKPROP_METRICS_TOKEN:
    volumes:
      - data:/data
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 45s

  database:
    image: postgres:18
    environment:
      POSTGRES_USER: backprop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=backprop]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  database:
