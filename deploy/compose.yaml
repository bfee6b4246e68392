# A broker for remote agents, and its dashboard. See docs/deploy.md.
name: recordar

x-recordar: &recordar
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  broker:
    <<: *recordar
    # The host name is part of the broker's identity: with it, sessions outlast a new container.
    hostname: broker
    ports:
      - "${RECORDAR_BIND:-127.0.0.1}:7420-7421:7420-7421"
    volumes:
      - store:/data
    restart: unless-stopped
    stop_grace_period: 30s

  dashboard-key:
    <<: *recordar
    entrypoint: [sh, -c]
    command:
      - >-
        test -f /client/dashboard.json ||
        recordar keys issue dashboard --address broker:7420 --output /client/dashboard.json
    healthcheck:
      disable: true
    network_mode: none
    volumes:
      - store:/data
      - dashboard:/client

  # A remote client like any other. It cannot see the store.
  dashboard:
    <<: *recordar
    command:
      [dashboard, --host, 0.0.0.0, --port, "7422", --token-file, /client/token, --no-open]
    environment:
      RECORDAR_REMOTE: /client/dashboard.json
    depends_on:
      broker:
        condition: service_healthy
      dashboard-key:
        condition: service_completed_successfully
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:7422/healthz")
      interval: 10s
      timeout: 5s
    ports:
      - "127.0.0.1:7422:7422"
    volumes:
      - dashboard:/client
    restart: unless-stopped

volumes:
  store:
  dashboard:
