import logging
import sys
from http import HTTPStatus
from typing import Any

import stamina
import structlog


def _is_unexpected(record: logging.LogRecord) -> bool:
    """A 503 is an answer whose cause has its own line, and `/readyz` gives many while starting."""
    return getattr(record, "status_code", 0) != HTTPStatus.SERVICE_UNAVAILABLE


def configure_logging(style: str) -> dict[str, Any]:
    """Sends structlog's and Django's lines to standard error. Returns Django's LOGGING."""
    stamp = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    structlog.configure(
        processors=[*stamp, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],  # type: ignore[list-item]
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    stamina.instrumentation.set_on_retry_hooks([])
    # The default traceback prints local variables, and with them transcripts and keys.
    renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
    )
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    formatter = {
        "()": structlog.stdlib.ProcessorFormatter,
        "processors": [
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            *(as_json if style == "json" else [renderer]),
        ],
        "foreign_pre_chain": stamp,
    }
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "filters": {"expected": {"()": lambda: _is_unexpected}},
        "formatters": {"default": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "default"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "ERROR"},
            "django.request": {"filters": ["expected"]},
            "commcoach": {"level": "INFO"},
            "voice": {"level": "INFO"},
        },
    }
