"""Values and errors as JSON responses."""

import msgspec
from starlette.responses import Response

from recordar_broker.protocol.errors import (
    Failure,
    Forbidden,
    InvalidInput,
    NoProject,
    NotFound,
    RecordarError,
    Refused,
    Unavailable,
)

_STATUSES = {
    InvalidInput: 400,
    Forbidden: 403,
    NotFound: 404,
    Refused: 409,
    NoProject: 503,
    Unavailable: 503,
}


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def failure(error: Failure, status: int) -> Response:
    return reply({"error": error}, status)


def refusal(error: RecordarError) -> Response:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    return failure(error.to_failure(), status)
