# Kafka, one instance, the built-in matchers and the gate, for trying things out: `docker compose up --build`.
# Kafka has no authentication here, so every port is published on loopback only.
name: precedent

x-precedent: &precedent
  build: .
  environment:
    PRECEDENT_BROKERS: kafka:19092
    PRECEDENT_TRUST: topic-acl
    PRECEDENT_VERDICTS_TOPIC: escalation.verdicts
    PRECEDENT_INSTANCE: compose
  restart: on-failure
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  topics:
    <<: *precedent
    command: [topics, create]
    depends_on:
      kafka: {condition: service_healthy}

  precedent:
    <<: *precedent
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["state:/var/lib/precedent"]
    depends_on:
      topics: {condition: service_completed_successfully}

  match:
    <<: *precedent
    command: [match, --builtin, "exact,within,refused"]
    volumes: ["match-state:/var/lib/precedent"]
    depends_on:
      topics: {condition: service_completed_successfully}

  gate:
    <<: *precedent
    command: [gate, --listen, "0.0.0.0:8090"]
    ports: ["127.0.0.1:8090:8090"]
    depends_on:
      topics: {condition: service_completed_successfully}

volumes:
  state:
  match-state:
