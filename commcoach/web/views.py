from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render


@login_required
def coach(request: HttpRequest) -> HttpResponse:
    instances = cast("User", request.user).instances.all()
    slug = request.GET.get("instance")
    instance = get_object_or_404(instances, slug=slug) if slug else instances.first()
    return render(request, "web/coach.html", {"instances": instances, "instance": instance})
