"""The base of the model's mutable records."""

from typing import TYPE_CHECKING, dataclass_transform

import msgspec

if TYPE_CHECKING:  # type checkers do not see that `eq=False` is inherited

    @dataclass_transform(eq_default=False)
    class Entity:
        def __init_subclass__(cls, *, dict: bool = False, kw_only: bool = False) -> None: ...

else:

    class Entity(msgspec.Struct, eq=False):
        """Compared and hashed by identity. Unlike a dataclass, it costs no time to define."""
