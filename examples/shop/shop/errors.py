"""Why a service refuses to do something."""


class ShopError(Exception):
    """The message is safe to show to the caller."""


class NotAuthenticated(ShopError):
    pass


class Forbidden(ShopError):
    pass


class NotFound(ShopError):
    pass


class Conflict(ShopError):
    pass
