"""As much of the Hub's HTTP API as the real clients use for datasets, with faults on demand."""

import base64
import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from tests.helpers.loopback import LoopbackServer

TOKEN = "loopback-test-token"
REPO = r"([^/]+/[^/]+)"


@dataclass
class Repo:
    private: bool = False
    gated: bool = False
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    pulls: dict = field(default_factory=dict)

    def commit(self, files, branch="main"):
        sha = hashlib.sha1(repr((len(self.commits), sorted(files.items()))).encode()).hexdigest()
        self.commits[sha], self.branches[branch] = files, sha
        return sha

    def resolve(self, revision):
        return (
            self.branches.get(revision) or self.tags.get(revision) or (revision if revision in self.commits else None)
        )

    def files(self, revision="main"):
        return self.commits[self.resolve(revision)]


@dataclass
class Fault:
    route: str
    action: object
    """A status, a function to call first, `drop`, `page`, or `late` to act on the request and then not answer in time."""
    times: int = 1
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, code=""):
        self.reply = status, {"error": code or "refused"}, {"X-Error-Code": code} if code else {}


def is_large(path):
    return path.endswith(".parquet")


def entry(path, content):
    described = {"type": "file", "path": path, "size": len(content)}
    described["oid"] = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    if is_large(path):
        lfs = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
        described |= {"oid": "0" * 40, "lfs": lfs}
    return described


class HubServer(LoopbackServer):
    def __init__(self):
        self.repos, self.blobs, self.faults, self.requests = {}, {}, [], []
        self.lock = threading.Lock()
        self.offers_xet = False
        """If so, a download is sent to a Xet store that has nothing."""

    def add(self, name, files=None, **options):
        repo = self.repos[name] = Repo(**options)
        repo.commit({".gitattributes": b"*.parquet filter=lfs\n"} | (files or {}))
        return repo

    def redirect_clients(self, monkeypatch, cache):
        import datasets
        import fsspec
        from huggingface_hub import HfFileSystem, constants, hf_api

        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", self.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(cache / "assets"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(hf_api.api, "endpoint", self.url)
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", self.url)
        monkeypatch.setattr(
            datasets.config, "HUB_DATASETS_URL", self.url + "/datasets/{repo_id}/resolve/{revision}/{path}"
        )
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", cache / "datasets")
        monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", cache / "downloads")
        monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
        assert not datasets.config.HF_UPDATE_DOWNLOAD_COUNTS
        assert fsspec.get_filesystem_class("hf") is HfFileSystem
        HfFileSystem.clear_instance_cache()

    def respond(self, request):
        path = urlsplit(request.path).path
        with self.lock:
            self.requests.append((request.command, path, time.monotonic()))
            fault = next((f for f in self.faults if f.times and re.search(f.route, path)), None)
            action = fault and fault.action
            if fault:
                fault.times -= 1
            if isinstance(action, int):
                return action, {"error": "injected"}, fault.headers
            if action == "page":
                return 503, b"<html>Service unavailable</html>", {"Content-Type": "text/html"}
            if action == "drop":
                return None
            if callable(action):
                action()
            try:
                reply = self.route(request, path)
            except Refusal as refusal:
                reply = refusal.reply
        if action == "late":
            time.sleep(1.5)
            return None
        return reply if isinstance(reply, tuple) else (200, reply, {})

    def route(self, request, path):
        api = f"/api/datasets/{REPO}"
        routes = {
            "GET /api/whoami-v2": self.whoami,
            "POST /api/validate-yaml": self.validate,
            "POST /api/repos/create": self.create,
            f"GET {api}(?:/revision/(.+))?": self.info,
            f"GET {api}/discussions": self.discussions,
            f"GET {api}/tree/([^/]+)/?(.*)": self.tree,
            f"POST {api}/paths-info/(.+)": self.paths_info,
            f"POST {api}/preupload/(.+)": self.preupload,
            f"POST {api}/commit/(.+)": self.commit,
            f"POST {api}/(tag|branch)/(.+)": self.make_ref,
            f"POST /datasets/{REPO}.git/info/lfs/objects/batch": self.batch,
            "GET /xet-token": self.xet_token,
            "PUT /blobs/(.+)": self.put_blob,
            f"(?:GET|HEAD) /datasets/{REPO}/resolve/([^/]+)/(.+)": self.download,
        }
        for pattern, handler in routes.items():
            if match := re.fullmatch(pattern, f"{request.command} {path}"):
                if handler in (self.whoami, self.create, self.commit, self.make_ref) and not self.signed_in(request):
                    raise Refusal(401)
                return handler(request, *(group and unquote(group) for group in match.groups()))
        raise Refusal(404)

    def signed_in(self, request):
        return request.headers.get("Authorization") == f"Bearer {TOKEN}"

    def find(self, request, name, revision="main"):
        repo = self.repos.get(name)
        if repo is None or (repo.private and not self.signed_in(request)):
            raise Refusal(404, "RepoNotFound")
        if not (sha := repo.resolve(revision or "main")):
            raise Refusal(404, "RevisionNotFound")
        return repo, sha, repo.commits[sha]

    def whoami(self, request):
        return {"name": "me", "type": "user", "auth": {"accessToken": {"role": "write"}}}

    def validate(self, request):
        yaml.safe_load(json.loads(request.body)["content"].split("---\n")[1])
        return {}

    def create(self, request):
        body = json.loads(request.body)
        name = f"{body['organization']}/{body['name']}"
        status = 409 if name in self.repos else 200
        if status == 200:
            self.add(name, private=body.get("visibility") == "private")
        return status, {"url": f"{self.url}/datasets/{name}"}, {}

    def info(self, request, name, revision):
        repo, sha, files = self.find(request, name, revision)
        card = files.get("README.md", b"").decode()
        return {
            "id": name,
            "sha": sha,
            "private": repo.private,
            "gated": "auto" if repo.gated else False,
            "siblings": [
                {"rfilename": path, "blobId": hashlib.sha1(content).hexdigest()} for path, content in files.items()
            ],
            "cardData": yaml.safe_load(card.split("---\n")[1]) if card.startswith("---\n") else None,
        }

    def discussions(self, request, name):
        common = {"status": "open", "isPullRequest": True, "createdAt": "2020-01-01T00:00:00.000Z"}
        common |= {"repo": {"name": name, "type": "dataset"}, "author": {"name": "me"}}
        pulls = [
            common | {"num": number, "title": title} for number, title in self.find(request, name)[0].pulls.items()
        ]
        return {"discussions": pulls, "count": len(pulls), "start": 0}

    def entries(self, files):
        folders = {"/".join(path.split("/")[:depth]) for path in files for depth in range(1, path.count("/") + 1)}
        listed = [{"type": "directory", "path": folder, "oid": "0" * 40, "size": 0} for folder in sorted(folders)]
        return listed + [entry(path, content) for path, content in files.items()]

    def tree(self, request, name, revision, folder):
        recursive = "recursive=true" in request.path.lower()
        prefix = folder and folder + "/"
        found = [
            item for item in self.entries(self.find(request, name, revision)[2]) if item["path"].startswith(prefix)
        ]
        if not found:
            raise Refusal(404, "EntryNotFound")
        return [item for item in found if recursive or "/" not in item["path"][len(prefix) :]]

    def paths_info(self, request, name, revision):
        wanted = parse_qs(request.body.decode()).get("paths", [])
        return [item for item in self.entries(self.find(request, name, revision)[2]) if item["path"] in wanted]

    def preupload(self, request, name, revision):
        self.find(request, name, revision)
        paths = [file["path"] for file in json.loads(request.body)["files"]]
        modes = {path: "lfs" if is_large(path) else "regular" for path in paths}
        return {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]}

    def batch(self, request, name):
        objects = json.loads(request.body)["objects"]
        for item in objects:
            if item["oid"] not in self.blobs:
                item["actions"] = {"upload": {"href": f"{self.url}/blobs/{item['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def put_blob(self, request, oid):
        assert hashlib.sha256(request.body).hexdigest() == oid
        self.blobs[oid] = request.body
        return {}

    def commit(self, request, name, revision):
        repo, sha, files = self.find(request, name, revision)
        header, *operations = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit", sha) != sha:
            raise Refusal(412)
        files = dict(files)
        for kind, value in ((operation["key"], operation["value"]) for operation in operations):
            if kind == "deletedFile":
                del files[value["path"]]
            else:
                files[value["path"]] = (
                    self.blobs[value["oid"]] if kind == "lfsFile" else base64.b64decode(value["content"])
                )
        pull = None
        if "create_pr=1" in request.path:
            number = len(repo.pulls) + 1
            repo.pulls[number], revision = header["value"]["summary"], f"refs/pr/{number}"
            pull = f"{self.url}/datasets/{name}/discussions/{number}"
        sha = repo.commit(files, revision)
        return {"commitOid": sha, "commitUrl": f"{self.url}/datasets/{name}/commit/{sha}", "pullRequestUrl": pull}

    def make_ref(self, request, name, kind, argument):
        body = json.loads(request.body)
        ref, start = (body["tag"], argument) if kind == "tag" else (argument, body.get("startingPoint"))
        repo, sha, _ = self.find(request, name, start)
        refs = repo.tags if kind == "tag" else repo.branches
        if ref in refs:
            raise Refusal(409)
        refs[ref] = sha
        return {}

    def xet_token(self, request):
        expires = int(time.time()) + 3600
        headers = {"X-Xet-Cas-Url": self.url, "X-Xet-Access-Token": "x", "X-Xet-Token-Expiration": expires}
        return 200, {"casUrl": self.url, "accessToken": "x", "exp": expires}, headers

    def download(self, request, name, revision, path):
        repo, sha, files = self.find(request, name, revision)
        if repo.gated:
            raise Refusal(403, "GatedRepo")
        if path not in files:
            raise Refusal(404, "EntryNotFound")
        content = files[path]
        headers = {"X-Repo-Commit": sha, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if self.offers_xet:
            headers |= {"X-Xet-Hash": "ab" * 32, "X-Xet-Refresh-Route": f"{self.url}/xet-token"}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            return 206, content[int(span[1]) : int(span[2]) + 1 if span[2] else None], headers
        return 200, content, headers
