# The shared stack. Secrets come from the environment; docs/operations.md says how to run it.
name: rockcore

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}

x-s3: &s3
  <<: *keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_EC2_METADATA_DISABLED: "true"

x-rockcore: &rockcore
  build: { context: .., dockerfile: infra/Dockerfile }
  init: true
  restart: unless-stopped
  networks: [inside]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, -U, prefect]
      interval: 5s
      retries: 20

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway, which asks for keys, listens beyond the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *keys
    volumes: [s3:/data]
    ports: ["${ROCKCORE_BIND:-127.0.0.1}:8333:8333"]
    networks: [inside, outside]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 20

  bucket:
    <<: *rockcore
    restart: on-failure
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('rockcore', exist_ok=True)"]
    environment: *s3
    depends_on:
      s3: { condition: service_healthy }

  # Dask has no password, so it is on the internal network alone and publishes no port.
  dask-scheduler:
    <<: *rockcore
    command: dask scheduler --no-dashboard --dashboard-address 127.0.0.1:8787
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]
      interval: 10s
      retries: 12

  # Dask would give a worker of one thread 1/cores of the memory, and pause or kill it above that.
  dask-worker:
    <<: *rockcore
    command: >-
      dask worker tcp://dask-scheduler:8786 --nworkers 1 --nthreads 1 --memory-limit 0
      --no-dashboard --dashboard-address 127.0.0.1:8790
    environment: *s3
    deploy: { replicas: 2 }
    depends_on:
      dask-scheduler: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/health')"]
      interval: 30s
      retries: 10

  rockcore:
    <<: *rockcore
    command: rockcore serve --host 0.0.0.0
    stop_grace_period: 45s
    environment:
      <<: *s3
      ROCKCORE_STORE: s3://rockcore/store
      ROCKCORE_PASSWORD: ${ROCKCORE_PASSWORD:?}
      ROCKCORE_DATABASE_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?}@postgres/prefect
      ROCKCORE_DASK_ADDRESS: tcp://dask-scheduler:8786
      ROCKCORE_OWN_NAME: rockcore
      ROCKCORE_SERVICE_URL: ${ROCKCORE_SERVICE_URL:-http://127.0.0.1:4201}
      ROCKCORE_NIGHTLY: ${ROCKCORE_NIGHTLY:-}
      TZ: ${TZ:-UTC}
    ports:
      - "${ROCKCORE_BIND:-127.0.0.1}:4200:4200"
      - "${ROCKCORE_BIND:-127.0.0.1}:4201:4201"
    networks: [inside, outside]
    depends_on:
      postgres: { condition: service_healthy }
      bucket: { condition: service_completed_successfully }
      dask-scheduler: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4201/health')"]
      interval: 10s
      start_period: 120s

networks:
  inside: { internal: true }
  outside: {}

volumes:
  postgres:
  s3:
