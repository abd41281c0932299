from django.apps import AppConfig


class OpsConfig(AppConfig):
    name = "commcoach.ops"

    def ready(self) -> None:
        # Both import models, and `erasure` connects its signal on import.
        from commcoach.ops import configuration, erasure  # noqa: F401, PLC0415

        configuration.check_settings()
