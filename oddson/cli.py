"""The `oddson` command: Django's `manage.py`, with a help page that needs no start-up."""

import io
import os
import sys
import tempfile

lazy from django.conf import settings
lazy from django.core.exceptions import ImproperlyConfigured
lazy from django.core.management import execute_from_command_line

HELP = """\
usage: oddson COMMAND [options]

  demo        try Oddson on sample experiments with simulated visitors
  serve       serve the pages and the API
  worker      run the jobs with Celery (needs REDIS_URL)
  create_key  print a new API key
  sign_in     print a one-time sign-in link, for whoever is locked out
  analyze     results for a CSV, Excel or Parquet file, with no server
  simulate    plan an experiment: days to a decision and conversions lost
  export      write an experiment's results or facts to a file
  import      store a file as a finished experiment, or as events
  recount     rebuild the tallies from the facts, or check them
  backup      copy everything to one file, while serving
  restore     load a backup into an empty database

`oddson COMMAND --help` explains one command; `oddson help` lists Django's as well."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names come in any script. Files and pipes get UTF-8; a terminal escapes what it lacks.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(HELP)
        return
    if arguments[0] == "demo":
        # Set before the settings load, so that sample data can never land in a real database.
        os.environ["ODDSON_DATA_DIR"] = os.environ.get("ODDSON_DEMO_DIR") or "oddson-demo"
        os.environ["DATABASE_URL"] = os.environ["REDIS_URL"] = ""
    if arguments[0] in ("analyze", "simulate"):
        # They store nothing, so they must leave no data folder behind.
        scratch = tempfile.TemporaryDirectory()
        os.environ.update(ODDSON_DATA_DIR=scratch.name, DATABASE_URL="")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "oddson.settings")
    # The arrays are small: BLAS threads would only take cores from allocation.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    try:
        # Django would hide a bad setting behind "Unknown command".
        settings.INSTALLED_APPS  # noqa: B018
        execute_from_command_line(["oddson", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"oddson: {error}")
