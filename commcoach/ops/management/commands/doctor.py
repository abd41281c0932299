import asyncio
from typing import Any

from django.core.management import BaseCommand, CommandError

from commcoach.ops.doctor import Verdict, examine


class Command(BaseCommand):
    help = "Checks the database, Redis, workers, models, device and backends, and suggests fixes."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        if problems := asyncio.run(self._report()):
            raise CommandError(f"Checks that failed: {problems}.")

    async def _report(self) -> int:
        styles = {
            Verdict.OK: self.style.SUCCESS,
            Verdict.NOTE: self.style.WARNING,
            Verdict.FAIL: self.style.ERROR,
        }
        problems = 0
        async for finding in examine():
            verdict = styles[finding.verdict](f"{finding.verdict:4}")
            self.stdout.write(f"{verdict}  {finding.subject}: {finding.text}")
            problems += finding.verdict == Verdict.FAIL
        return problems
