services:
  playground:
    build: .
    image: backprop-playground
    ports:
      # Binds to loopback by default. For a class: BACKPROP_BIND=0.0.0.0 docker compose up
      - "${BACKPROP_BIND:-127.0.0.1}:${BACKPROP_PORT:-8000}:${BACKPROP_PORT:-8000}"
    # The image fixes BACKPROP_HOST and BACKPROP_DATA_DIR, which describe the container's inside.
    environment:
      - BACKPROP_PORT
      - BACKPROP_ROOT_PATH
      - BACKPROP_DATABASE_URL
      - BACKPROP_WORKERS
      - BACKPROP_SEATS
      - BACKPROP_MAX_UPLOAD_MEGABYTES
      - BACKPROP_TEACHER_KEY
      - BACKPROP_MEMBERS_ONLY
      - BACKPROP_PUBLIC_URL
      - BACKPROP_REPLICA
      - BACKPROP_METRICS_TOKEN
      - FORWARDED_ALLOW_IPS
    volumes:
      - backprop:/data
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  backprop:
    name: backprop
