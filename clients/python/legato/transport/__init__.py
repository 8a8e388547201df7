"""Calling the service: the channel, the calls, and their protobuf messages."""
