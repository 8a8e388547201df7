"""Who may call: tokens, TLS, and the refusal to listen in the open."""
