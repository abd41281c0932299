"""Every error under /api has the body `{"code", "message"}`."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from commcoach.instances.allowances import UsedUp
from voice.failure import Failure, explain_invalid

_STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "limit_exceeded": 413,
    "unsupported_format": 415,
    "unavailable": 503,
}


def error_response(failure: Failure, status: int | None = None) -> HttpResponse:
    body = {"code": failure.code, "message": failure.message}
    return JsonResponse(body, status=status or _STATUS.get(failure.code, 400))


def add_error_handlers(api: NinjaAPI) -> None:
    @api.exception_handler(Failure)
    def known(request: HttpRequest, failure: Failure) -> HttpResponse:
        return error_response(failure)

    @api.exception_handler(UsedUp)
    def too_often(request: HttpRequest, failure: UsedUp) -> HttpResponse:
        response = error_response(failure, HTTPStatus.TOO_MANY_REQUESTS)
        response["Retry-After"] = failure.retry_after
        return response

    @api.exception_handler(ValidationError)
    def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
        return error_response(Failure("invalid_request", explain_invalid(error.errors)))

    @api.exception_handler(HttpError)
    def unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
        return error_response(Failure("invalid_request", "The body is not valid JSON."))


class JsonErrors(MiddlewareMixin):
    """For those that Django answers itself, such as an unknown path or method, or a crash."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        is_error = response.status_code >= HTTPStatus.BAD_REQUEST
        if not (is_error and request.path.startswith("/api/")) or isinstance(
            response, JsonResponse
        ):
            return response
        status = HTTPStatus(response.status_code)
        answer = error_response(Failure(status.name.lower(), f"{status.description}."), status)
        if "Allow" in response:
            answer["Allow"] = response["Allow"]
        return answer
