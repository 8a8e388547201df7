"""The gRPC edge: protobuf to values, a use case, and back."""
