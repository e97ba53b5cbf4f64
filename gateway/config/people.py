"""From `sign_in`, `people` and the people among `admins` to who may do what."""

import re
from importlib.util import find_spec

from gateway.config.file_format import AdminEntry, ConfigFile, PersonEntry
from gateway.config.problems import Place
from gateway.config.secrets import Secrets
from gateway.workspaces.people import Members, Roles, SignIn, plain_email
from gateway.workspaces.principal import ALL_SCOPES, EVERY_WORKSPACE, Scope, with_feedback

_ISSUER = r"(https://[^\s/?#@]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[^\s?#]*)?"


def load_sign_in(file: ConfigFile, roles: Roles, place: Place, secrets: Secrets) -> SignIn | None:
    entry, at = file.sign_in, place / "sign_in"
    if entry is None:
        if roles:
            at.problem("is missing: add it, or the groups and emails that are listed cannot sign in")
        return None
    if not re.fullmatch(_ISSUER, entry.issuer) or "/.well-known/" in entry.issuer:
        (at / "issuer").problem("must be an https address such as https://login.example.com, with no /.well-known part")
    if not file.public_url:
        (place / "public_url").problem("is missing: `sign_in` needs it, as the issuer sends people back to it")
    if find_spec("authlib") is None:
        at.problem("needs the `oidc` extra: run pip install 'authlib>=1.10'")
    if not roles:
        at.warning("nobody can use it yet: list a group or an email under `admins` or a workspace's `people`")
    secret = secrets.read("client_secret", entry.client_secret_env, entry.client_secret_file, at)
    return SignIn(entry.issuer, entry.client_id, secret, entry.groups_claim, entry.keys)


def load_roles(file: ConfigFile, place: Place) -> Roles:
    roles: Roles = {}
    for name, workspace in file.workspaces.items():
        for index, person in enumerate(workspace.people):
            _add(roles, name, person, with_feedback(person.scopes), place / "workspaces" / name / "people" / index)
    for index, admin in enumerate(file.admins):
        if admin.names_people:
            at = place / "admins" / index
            if admin.key_env or admin.key_file or admin.sha256 or admin.expires:
                at.problem("names people, so it takes no key and no `expires`: give a key a line of its own")
            _add(roles, EVERY_WORKSPACE, admin, ALL_SCOPES, at)
    return roles


def _add(roles: Roles, workspace: str, entry: PersonEntry | AdminEntry, scopes: frozenset[Scope], place: Place) -> None:
    if bool(entry.group) == bool(entry.email):
        place.problem("needs exactly one of group and email")
    elif entry.email and not re.fullmatch(r"[^\s@*]+@[^\s@*]+", entry.email.strip()):
        (place / "email").problem("must be one person's whole address: for many people, use `group`")
    else:
        email = plain_email(entry.email or "")
        members = Members(workspace, "group", entry.group) if entry.group else Members(workspace, "email", email)
        roles[members] = roles.get(members, frozenset()) | scopes
