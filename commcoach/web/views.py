from typing import cast

import langcodes
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import capfirst

from commcoach.instances.models import Instance
from voice.languages import parse_language

OFFERED = ("de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru", "tr", "uk")
"""Those that have an embedded voice."""


@login_required
def coach(request: HttpRequest) -> HttpResponse:
    instances = cast("User", request.user).instances.all()
    slug = request.GET.get("instance")
    instance = get_object_or_404(instances, slug=slug) if slug else instances.first()
    context = {
        "instances": instances,
        "instance": instance,
        "avatars": instance.avatars.all() if instance else [],
        "scenarios": instance.scenarios.all() if instance else [],
        "languages": _languages(instance) if instance else {},
    }
    return render(request, "web/coach.html", context)


def _languages(instance: Instance) -> dict[str, str]:
    """Each in its own language, with the instance's first."""
    tags = [
        instance.language,
        *(tag for tag in OFFERED if tag != parse_language(instance.language)),
    ]
    return {tag: capfirst(langcodes.Language.get(tag).autonym()) or tag for tag in tags}
