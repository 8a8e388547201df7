"""What all values share."""

import msgspec


class Value(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """An immutable record that checks itself when made. Its fields are named, and documented, as in the protos."""
