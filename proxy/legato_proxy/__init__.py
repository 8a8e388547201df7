"""An HTTP proxy that paces and records a model server's answers, in the caller's own wire format."""
