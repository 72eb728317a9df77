"""The real settings, on a throwaway data folder whatever the environment says."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="oddson-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("ODDSON_")]:
    del os.environ[_name]
os.environ.update(ODDSON_DATA_DIR=_folder, DATABASE_URL="", REDIS_URL="")

from oddson.settings import *  # noqa: E402, F403
from oddson.settings import DATABASES  # noqa: E402

# A file, because the fast path's threads and the locks need one.
DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASE_PATIENCE = 10
