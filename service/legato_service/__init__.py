"""The gRPC service: its use cases, transport, stores and settings."""
