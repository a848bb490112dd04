"""The bus on NATS: one JetStream stream for events, and core request and reply for calls."""
