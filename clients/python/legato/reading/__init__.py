"""What the pacer must know about each provider's chunks. No provider's package is imported."""
