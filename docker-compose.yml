# A team's service on one GPU machine. docs/operating.md says how to start it.
name: kerneljudge

x-kerneljudge: &kerneljudge
  build:
    context: .
    args: [BASE_IMAGE, TORCH_VERSION, TORCH_INDEX_URL]  # From .env, if set there.
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than KERNELJUDGE_STOP_SECONDS, so that a worker can finish or hand back its jobs.
  stop_grace_period: 40s
  environment:
    KERNELJUDGE_DATABASE_URL: postgresql://judge:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/judge
    KERNELJUDGE_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker-health: &worker-health
  test: [CMD, kerneljudge, worker, --check]
  interval: 60s
  start_period: 60s

services:
  api:
    <<: *kerneljudge
    command: [serve, --no-workers, --host, 0.0.0.0, --port, "8000"]
    ports: ["${API_PORT:-8000}:8000"]
    networks: [default, inside]
    healthcheck:
      # No spaces in the code: podman splits an argument at them.
      test: [CMD, python, -c, "__import__('urllib.request').request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 60s

  build-worker:
    <<: *kerneljudge
    command: [worker, --role, build]
    networks: [inside]
    volumes: ["build:/data", "cache:/data/cache"]
    healthcheck: *worker-health

  gpu-worker:
    <<: *kerneljudge
    command: [worker, --role, run, --device, "${RUN_DEVICE:-cuda}"]
    networks: [inside]
    # Through the shared cache, builds keep off the timing cores, and pause while short calls are timed.
    volumes: ["run:/data", "cache:/data/cache"]
    healthcheck: *worker-health
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  redis:
    image: ${REDIS_IMAGE:-redis:7}
    user: redis
    restart: unless-stopped
    command:
      [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction,
       --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    networks: [inside]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: judge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    networks: [inside]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, judge]
      interval: 5s
      start_period: 30s

networks:
  inside: {internal: true}

volumes:
  build:
  run:
  cache:
  redis:
  postgres:
