"""Every setting, read from the environment. docs/settings.md describes them."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from oddson import environment
from oddson.database import database_settings
from oddson.secret import stored_secret

env = environ.Env()

DATA_DIR = Path(env.str("ODDSON_DATA_DIR", "") or "oddson-data").resolve()
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = environment.secret("ODDSON_SECRET_KEY", length=50) or stored_secret(DATA_DIR)
except OSError as error:
    raise ImproperlyConfigured(
        f"Cannot keep data in {DATA_DIR}: {error.strerror}. Set ODDSON_DATA_DIR to another folder."
    ) from error
DEBUG = environment.switch("ODDSON_DEBUG")

# Where people reach Oddson
BASE_URL = environment.url(
    "ODDSON_URL", ["http", "https"], "https://oddson.example.com, with no path", with_path=False
).rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("ODDSON_ALLOWED_HOSTS", default=[])]
if BASE_URL:
    ALLOWED_HOSTS.append(urlsplit(BASE_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [BASE_URL]

HTTPS_PROXY = environment.switch("ODDSON_HTTPS_PROXY")
if HTTPS_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^api/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    ALLAUTH_TRUSTED_PROXY_COUNT = 1

# Storage
DATABASES = {"default": database_settings(env.str("DATABASE_URL", ""), DATA_DIR)}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # It holds sessions and secrets, and SQLite would create it readable by every local user.
    with suppress(OSError):
        Path(DATABASES["default"]["NAME"]).touch(mode=0o600, exist_ok=False)
# Sign-in limits live in the database, so that people can sign in while Redis is away.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "experiments_cacheentry",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

# The fast path
DATABASE_PATIENCE = environment.number("ODDSON_DATABASE_PATIENCE_MS", 200, least=1) / 1000
BROWSER_RATE = environment.number("ODDSON_BROWSER_RATE", 100)

# Jobs
REDIS_URL = environment.url("REDIS_URL", ["redis", "rediss"], "redis://host:6379/0")
CELERY_BROKER_URL = REDIS_URL
# Without these, a Redis whose machine vanished would be waited for without end.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "socket_timeout": 10,
    "socket_connect_timeout": 3,
    "socket_keepalive": True,
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_DB_REUSE_MAX = 1000
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True

# Django
INSTALLED_APPS = [
    "oddson",
    "dashboard",
    "experiments",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "dashboard.middleware.ContentSecurityPolicy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "dashboard.status.outage.ExplainOutage",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.context.navigation",
            ]
        },
    }
]
ROOT_URLCONF = "oddson.urls"
APPEND_SLASH = False
# The experiment form at its limits posts about 1,900.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2500
USE_I18N = False
TIME_ZONE = "UTC"
STATIC_URL = "/static/"
# Assets are served straight from the packages: there is no collect step.
SERVESTATIC_USE_FINDERS = True

# People
AUTH_USER_MODEL = "dashboard.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 24 * 3600
# Cookies ignore the port, so Django's usual names would clash with other apps on localhost.
SESSION_COOKIE_NAME = "oddson_session"
CSRF_COOKIE_NAME = "oddson_csrf"
ACCOUNT_ADAPTER = "dashboard.team.adapters.Accounts"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Oddson] "
# Never an emailed code: there may be no mail server.
ACCOUNT_REAUTHENTICATION_METHODS = {"password", "mfa"}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Oddson"
MFA_TOTP_TOLERANCE = 1

OIDC_ISSUER = environment.url("ODDSON_OIDC_ISSUER", ["http", "https"], "https://id.example.com")
SOCIALACCOUNT_ADAPTER = "dashboard.team.adapters.SingleSignOn"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
if OIDC_ISSUER:
    identity_provider = {
        "provider_id": "sso",
        "name": env.str("ODDSON_OIDC_NAME", "") or "single sign-on",
        "client_id": env.str("ODDSON_OIDC_CLIENT_ID"),
        "secret": env.str("ODDSON_OIDC_CLIENT_SECRET"),
        "settings": {
            "server_url": OIDC_ISSUER,
            "oauth_pkce_enabled": True,
            "verified_email": env.list("ODDSON_OIDC_TRUSTED_DOMAINS", default=[]),
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [identity_provider]}}

# Email and webhooks
mail_server = environment.url(
    "ODDSON_EMAIL_URL",
    ["smtp", "smtp+tls", "smtp+ssl"],
    "smtp+tls://user:password@host:587, with the password percent-encoded",
)
SENDS_EMAIL = bool(mail_server)
if SENDS_EMAIL and not BASE_URL:
    raise ImproperlyConfigured("ODDSON_EMAIL_URL needs ODDSON_URL, for the links in emails.")
smtp = urlsplit(mail_server)
smtp_options = {
    "host": smtp.hostname,
    "port": smtp.port,
    "username": unquote(smtp.username or ""),
    "password": unquote(smtp.password or ""),
    "use_tls": smtp.scheme == "smtp+tls",
    "use_ssl": smtp.scheme == "smtp+ssl",
    "timeout": 10,
}
MAILERS = {"default": {"OPTIONS": smtp_options}}
DEFAULT_FROM_EMAIL = (
    env.str("ODDSON_EMAIL_FROM", "") or f"Oddson <oddson@{urlsplit(BASE_URL).hostname}>"
)
PRIVATE_WEBHOOK_HOSTS = env.list("ODDSON_PRIVATE_WEBHOOK_HOSTS", default=[])

# Metrics and logs
METRICS_TOKEN = environment.secret("ODDSON_METRICS_TOKEN", length=16)
log_level = environment.choice("ODDSON_LOG_LEVEL", ["debug", "info", "warning", "error"], "warning")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacting": {
            "()": "oddson.logs.Formatter",
            "as_json": environment.choice("ODDSON_LOG_FORMAT", ["text", "json"], "text") == "json",
            "secrets": [
                SECRET_KEY,
                METRICS_TOKEN,
                DATABASES["default"].get("PASSWORD", ""),
                env.str("PGPASSWORD", ""),
                env.str("ODDSON_OIDC_CLIENT_SECRET", ""),
                smtp_options["password"],
            ],
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": log_level.upper()},
    "loggers": {
        # Django's own handlers would hide nothing.
        "django": {"handlers": [], "level": "NOTSET"},
        "django.request": {"level": "ERROR"},
        "django.db.backends": {"level": "WARNING"},
        # These would log the addresses of webhooks, which are often secrets, and every job run.
        "urllib3": {"level": "ERROR"},
        "celery": {"level": "WARNING"},
        "psycopg.pool": {"level": "ERROR"},
    },
}
