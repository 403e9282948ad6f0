# PostgreSQL, replicas of the service, and a proxy that keeps each session on one replica.
# docs/deployment.md says how to run it.
name: graph-harvest

services:
  database:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: harvest
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a secret of your own}
    command: [postgres, -c, max_connections=400] # Each of up to 16 replicas opens at most 20.
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=harvest]
      interval: 2s
      retries: 30
    restart: unless-stopped

  replica:
    build: .
    environment:
      HARVEST_API_TOKEN: ${HARVEST_API_TOKEN:?set HARVEST_API_TOKEN to a secret of your own}
      HARVEST_DATABASE: postgresql://harvest@database/harvest
      PGPASSWORD: ${POSTGRES_PASSWORD}
      HARVEST_CACHE_MIB:
      HARVEST_SESSION_MIB:
      HARVEST_IDLE_SECONDS:
      HARVEST_ENCODERS:
    depends_on:
      database:
        condition: service_healthy
    deploy:
      replicas: 2
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  proxy:
    image: haproxy:3.2-alpine
    environment:
      LISTEN: 0.0.0.0:8000
      NAMESERVER: 127.0.0.11:53 # Docker's own, which lists every replica under one name.
      REPLICAS: replica:8000
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      - ${HARVEST_LISTEN:-127.0.0.1:8000}:8000
    depends_on: [replica]
    restart: unless-stopped

volumes:
  database:
