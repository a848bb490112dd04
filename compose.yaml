# Run deploy/provision once, then `docker compose up --detach --build`. See docs/deploy.md.
name: labproof

# Empty unless the site was provisioned with --tls.
x-certificates: &certificates ./deploy/site/tls:/etc/tls:ro

# The file store and the retention of runs, if you set them. See docs/storage.md.
x-storage: &storage {path: deploy/site/storage.env, required: false}

x-service: &service
  image: labproof
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 35s
  volumes: [*certificates]
  environment:
    LABPROOF_MONITOR: 0.0.0.0:9100
  depends_on:
    nats: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck: &ready
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9100/readyz"]
    interval: 10s
    start_period: 30s

services:
  nats:
    image: nats:2.11-alpine
    command: [nats-server, --config, /etc/labproof/nats.conf, --http_port, "8222"]
    restart: unless-stopped
    ports: ["${LABPROOF_PUBLISH_ON:-127.0.0.1}:4222:4222"]
    volumes:
      - ./deploy/site/config/nats.conf:/etc/labproof/nats.conf:ro
      - *certificates
      - nats:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s

  redis:
    image: redis:7.2-alpine
    command: [redis-server, /etc/labproof/redis.conf]
    restart: unless-stopped
    ports: ["${LABPROOF_PUBLISH_ON:-127.0.0.1}:6379:6379"]
    volumes:
      - ./deploy/site/config/redis.conf:/etc/labproof/redis.conf:ro
      - *certificates
      - redis:/data
    healthcheck:
      # Asking for the password is all the proof needed that it is serving, with TLS or without.
      test:
        - CMD-SHELL
        - redis-cli ping | grep -q NOAUTH || redis-cli --tls --insecure ping | grep -q NOAUTH
      interval: 5s

  reviewer:
    <<: *service
    command: [serve, reviewer]
    env_file: [deploy/site/access/reviewer.env, *storage]
    deploy: {replicas: 2}

  executor:
    <<: *service
    command: [serve, executor]
    env_file: [deploy/site/access/executor.env, *storage]
    deploy: {replicas: 3}

  fuzzer:
    <<: *service
    command: [serve, fuzzer]
    env_file: [deploy/site/access/fuzzer.env, *storage]
    deploy: {replicas: 2}

  gate:
    <<: *service
    command: [serve, gate]
    env_file: [deploy/site/access/gate.env, *storage]
    deploy: {replicas: 2}

  # For a lab that this host can reach. Otherwise run it beside the lab: deploy/systemd.
  landscape-agent:
    <<: *service
    profiles: [lab]
    command: [serve, landscape-agent, --landscape, /lab/landscape.yaml]
    env_file: [deploy/site/access/landscape-agent.env, *storage]
    volumes: ["${LABPROOF_LAB:-./deploy/site/lab}:/lab:ro", *certificates]

  # Builds the twins of gates. Docker's default profiles forbid the user namespaces that they are
  # made of, so this agent has no Landscape and none of its credentials.
  twin-agent:
    <<: *service
    profiles: [twin]
    image: labproof-twin
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args: {MORE_PACKAGES: bubblewrap frr iproute2 iputils-ping nftables traceroute}
    command: [serve, landscape-agent, --twins, "4"]
    env_file: [deploy/site/access/landscape-agent.env, *storage]
    security_opt:
      ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  gateway:
    <<: *service
    command: [serve, gateway]
    env_file: [deploy/site/access/gateway.env]
    environment:
      LABPROOF_LISTEN: 0.0.0.0:8080
    ports: ["${LABPROOF_PUBLISH_ON:-127.0.0.1}:8080:8080"]
    healthcheck:
      <<: *ready
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]

volumes:
  nats:
  redis:
