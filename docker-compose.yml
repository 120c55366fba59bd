# `make .env` writes the secrets, once. For GPUs, see docker-compose.gpu.yml.
name: surgiscore

x-postgres-image: &postgres-image postgres:17

x-surgiscore: &surgiscore
  image: surgiscore:local
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: &settings
    - path: surgiscore.env  # further SURGISCORE_* settings
      required: false
  environment:
    SURGISCORE_DATABASE_URL: postgresql://surgiscore:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/surgiscore
    SURGISCORE_BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
  volumes:
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *surgiscore
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *surgiscore
    # The only service that builds the image. Compose builds services in parallel, and two
    # builds of one tag can fail with "already exists".
    build:
      context: .
      args:
        REQUIREMENTS: ${SURGISCORE_REQUIREMENTS:-requirements.txt}
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:${SURGISCORE_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 30s

  quick-worker:
    <<: *surgiscore
    command: [worker, --queue, quick]

  worker:
    <<: *surgiscore
    command: [worker, --queue, analysis, --queue, training, --queue, playback]

  # Writes the database and the stored files, as they were at one instant, to standard output:
  #   docker compose run --rm -T backup > backup.tar
  backup:
    profiles: [backup]  # so that `up` does not start it
    image: *postgres-image  # for a pg_dump of the server's own version
    user: "10001"
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: none  # or Docker would keep a second copy of the archive as its log
    env_file: *settings
    environment:
      PGHOST: postgres
      PGUSER: surgiscore
      PGPASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes:
      - data:/data
    depends_on:
      postgres:
        condition: service_healthy
    entrypoint: [bash, -euc]
    command:  # Compose reads $$ as $
      - |
        fail() { echo "No backup was made. $$1" >&2; exit 1; }
        [ -z "$${SURGISCORE_STORAGE_URL:-}" ] || fail "The files are in a bucket; see docs/backup.md."
        umask 077
        cd "$${SURGISCORE_DATA_DIR:-/data}"
        mkdir -p storage staging
        snapshot=$$(mktemp -d "$$PWD/staging/backup-XXXXXX")
        trap 'rm -rf "$$snapshot"' EXIT

        # Hold changes back: first to cases, whose transactions may replace files, then to files.
        coproc psql --quiet --tuples-only --no-align --set=ON_ERROR_STOP=1
        echo "BEGIN; SET lock_timeout = '20s'; LOCK cases IN SHARE MODE; SELECT 1;" >&"$${COPROC[1]}"
        read -r <&"$${COPROC[0]}" || fail "The cases could not be locked."
        exec 3>>storage.lock
        flock --timeout 20 3 || fail "The stored files could not be locked."
        cp --archive --link storage "$$snapshot"

        # By its first byte of output, pg_dump has taken its own snapshot, so changes can go on.
        exec 4< <(pg_dump --format=custom)
        dumping=$$!
        dd bs=1 count=1 status=none <&4 >"$$snapshot/surgiscore.dump"
        flock --unlock 3
        echo "COMMIT;" >&"$${COPROC[1]}"
        cat <&4 >>"$$snapshot/surgiscore.dump"
        wait $$dumping || fail "The database could not be dumped."

        # The API clears what lies in staging untouched for a day, so touch it every gigabyte.
        # Status 1 only says that a file's count of links changed while it was read.
        tar --create --directory="$$snapshot" --exclude='storage/cases/*/checkpoint' \
          --exclude='storage/cases/*/video/shown/*.ts' --exclude='storage/cases/*/video/shown/*.jpg' \
          --checkpoint=100000 --checkpoint-action="exec=touch '$$snapshot'" \
          --warning=no-file-changed surgiscore.dump storage || [ $$? = 1 ]

  postgres:
    image: *postgres-image
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: surgiscore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, surgiscore]
      interval: 5s
      retries: 20

  redis:  # holds nothing that matters, so it has no volume
    image: redis:7.2
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 20

volumes:
  data:
  postgres:
