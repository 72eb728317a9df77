"""Keys and scopes for the management API."""

from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from experiments.locks import writing
from experiments.models import ApiKey, Experiment, Project, Scope
from experiments.problems import Unauthorized
from experiments.services.definitions import find_experiment
from experiments.services.keys import WRONG_KEY, find_key, wrong_scope

_KEY_USE_PRECISION = timedelta(minutes=1)


class KeyRequest(HttpRequest):
    auth: ApiKey


class Key(HttpBearer):
    def __init__(self, *scopes: str) -> None:
        super().__init__()
        self.scopes = (*scopes, Scope.ADMIN)

    def authenticate(self, request: HttpRequest, token: str) -> ApiKey:
        key, now = find_key(token.strip()), timezone.now()
        if key is None:
            raise Unauthorized(WRONG_KEY)
        if key.scope not in self.scopes:
            raise wrong_scope(key.scope, self.scopes)
        if key.last_used_at is None or now - key.last_used_at > _KEY_USE_PRECISION:
            with writing():
                ApiKey.objects.filter(id=key.id).update(last_used_at=now)
        return key


ADMIN = Key()
MANAGE = Key(Scope.MANAGE)
READ = Key(Scope.READ, Scope.MANAGE)


def project_of(request: KeyRequest) -> Project:
    return request.auth.project


def experiment_of(request: KeyRequest, key: str) -> Experiment:
    return find_experiment(request.auth.project, key)


def actor_of(request: KeyRequest) -> str:
    return str(request.auth)
