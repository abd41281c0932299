import asyncio
from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from ninja import Router

from commcoach.conversations.api import SESSION
from commcoach.instances.http_auth import CallerRequest
from commcoach.reports.markdown import as_markdown
from commcoach.reports.report import Report, report_on
from commcoach.services import services_of
from commcoach.wire import TEXT, answers_with

router = Router(by_alias=True)

_MARKDOWN = answers_with(TEXT, "text/markdown")


@router.get(f"{SESSION}/report", response=Report, openapi_extra=_MARKDOWN)
async def get_report(
    request: CallerRequest,
    instance_id: str,
    session_id: UUID,
    format: Literal["json", "markdown"] = "json",
) -> HttpResponse:
    """The first request after a new message has the feedback written. Ask again until it is."""
    report = await report_on(services_of(request), request.auth, instance_id, session_id)
    if format == "json":
        body, kind, suffix = report.model_dump_json(), "application/json", "json"
    else:
        body = await asyncio.to_thread(as_markdown, report)
        kind, suffix = "text/markdown; charset=utf-8", "md"
    name = f"commcoach-report-{report.created_at:%Y-%m-%d-%H%M}.{suffix}"
    headers = {
        "Content-Disposition": content_disposition_header(False, name),
        "Cache-Control": "no-store",
    }
    return HttpResponse(body, kind, headers=headers)
