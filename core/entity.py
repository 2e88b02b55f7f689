"""The base of the model's mutable records."""

import msgspec


class Entity(msgspec.Struct, eq=False):
    """Compared and hashed by identity. Unlike a dataclass, it costs no time to define."""
