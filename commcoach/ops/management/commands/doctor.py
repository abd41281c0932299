import logging
from typing import Any

from django.core.management import BaseCommand, CommandError

from commcoach.ops import event_loop
from commcoach.ops.doctor import examine
from commcoach.ops.findings import Verdict


class Command(BaseCommand):
    help = "Tries each thing that the server depends on, and suggests fixes."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        logging.getLogger("voice.jobs").setLevel(logging.WARNING)  # Its lines would be in the way.
        if problems := event_loop.run(self._report()):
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
