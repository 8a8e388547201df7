"""The use cases, over Legato's values. Nothing here knows protobuf or gRPC."""
