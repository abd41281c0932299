from typing import Any

from channels.routing import get_default_application
from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from commcoach.ops.server import ManagedServer


class Command(BaseCommand):
    help = "Serves the application with daphne. Without REDIS_URL, the workers run inside it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default=settings.HOST)
        parser.add_argument("--port", type=int, default=settings.PORT)

    def handle(self, *args: Any, **options: Any) -> None:
        migrations = MigrationExecutor(connection)
        if migrations.migration_plan(migrations.loader.graph.leaf_nodes()):
            raise CommandError("The database is not up to date. Run `manage.py migrate`.")
        connection.close()
        application: Any = get_default_application()
        ManagedServer(application, options["host"], options["port"], self._announce).serve()

    def _announce(self, address: str) -> None:
        self.stdout.write(f"CommCoach is running at http://{address}/ (Ctrl-C stops it)")
        self.stdout.flush()
