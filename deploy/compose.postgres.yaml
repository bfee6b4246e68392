# The same, with the log in PostgreSQL, where a team's other brokers can join it.
# Set POSTGRES_PASSWORD, for example in deploy/.env. See docs/deploy.md.
name: recordar

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: recordar
      POSTGRES_DB: recordar
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, recordar]
      interval: 5s
      timeout: 5s
      start_period: 60s
    ports:
      - "${POSTGRES_BIND:-127.0.0.1}:5432:5432"
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  broker:
    extends: { file: compose.yaml, service: broker }
    environment:
      RECORDAR_DATABASE: postgresql://recordar@postgres/recordar
      RECORDAR_TEAM: ${RECORDAR_TEAM:-project}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    depends_on:
      postgres:
        condition: service_healthy

  dashboard-key:
    extends: { file: compose.yaml, service: dashboard-key }

  dashboard:
    extends: { file: compose.yaml, service: dashboard }

volumes:
  database:
  store:
  dashboard:
