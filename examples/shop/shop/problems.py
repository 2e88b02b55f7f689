"""Turns refusals into HTTP answers, and describes those answers for OpenAPI."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from shop.errors import Conflict, Forbidden, NotAuthenticated, NotFound, ShopError
from shop.schemas import Problem

STATUS: dict[type[ShopError], int] = {
    NotAuthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
}


def problems(*errors: type[ShopError]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, so that the generated client knows how it can fail."""
    return {STATUS[error]: {"model": Problem} for error in errors}


def install_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(ShopError)
    async def refused(request: Request, error: ShopError) -> JSONResponse:
        headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, NotAuthenticated) else None
        return JSONResponse({"detail": str(error)}, STATUS[type(error)], headers)

    # The default answer repeats the input: that leaks passwords, and crashes on NaN.
    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        detail = [{key: item[key] for key in ("loc", "msg", "type")} for item in error.errors()]
        return JSONResponse({"detail": detail}, 422)
