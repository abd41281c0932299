from typing import Any

from django.core.management import BaseCommand

from commcoach.ops import event_loop
from commcoach.ops.retention import purge


class Command(BaseCommand):
    help = "Deletes expired sessions now. Each running server also does, every ten minutes."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(f"Expired sessions deleted: {event_loop.run(purge())}")
