from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from django.views.i18n import JavaScriptCatalog, set_language

from commcoach.reports.views import report_page
from commcoach.web import views

urlpatterns = [
    path("", views.coach, name="coach"),
    path("reports/<slug:instance_id>/<uuid:session_id>/", report_page, name="report"),
    path("login/", LoginView.as_view(), name="login"),
    path("language/", set_language, name="set_language"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("translations.js", JavaScriptCatalog.as_view(packages=["commcoach.web"]), name="strings"),
]
