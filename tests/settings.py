"""The product's settings, cut off from the developer's `.env`, data and services."""

import atexit
import os
import shutil
import tempfile

from benchmarks.deployment import SERVICE_SETTINGS
from voice.config import Config

Config.model_config["env_file"] = None
for name in [name for name in os.environ if name.startswith(SERVICE_SETTINGS)]:
    del os.environ[name]
os.environ["DJANGO_SETTINGS_MODULE"] = __name__
os.environ["STT_THREADS"] = "1"  # Tests run side by side, so a second thread would only wait.
os.environ["COMMCOACH_DATA_DIR"] = data = tempfile.mkdtemp(prefix="commcoach-tests-")
atexit.register(shutil.rmtree, data, ignore_errors=True)

from settings.base import *  # noqa: E402, F403
from settings.base import DATABASES  # noqa: E402

# A file, because the server's threads each have a connection of their own.
DATABASES["default"]["TEST"] = {"NAME": f"{data}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
