"""What `corpus app` writes, refuses and serves. None of this needs a browser."""

import base64
import hashlib
import http.client
import io
import re
import shutil
import tarfile
import tomllib
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
from browsers import serving

from corpus import thai
from corpus.app import open_server, write_app
from corpus.app.answer_tables import answer_tables
from corpus.app.browser_model import model_files
from corpus.app.js_patterns import js_pattern
from corpus.app.libraries import Library, library_files
from corpus.checking import wording
from corpus.errors import CheckError, InputError
from corpus.eval import load_policy


def test_the_table_gives_the_policys_thresholds_and_claims_around_every_edge(build_export):
    policy = load_policy(build_export())
    tables = answer_tables(policy, ["news", "essay"])
    for language in thai.LANGUAGES:
        for words in [
            0,
            *range(48, 53),
            *range(108, 115),
            *range(198, 203),
            *range(414, 420),
            500,
            501,
            9999,
        ]:
            cases = [one for one in tables["ranges"][language] if one["from"] <= words][-1]["cases"]
            case = cases[words % 2]
            assert " ".join(case["claim"]["en"]) == wording.coverage(policy, language, words, case["kind"])
            if case["limits"]:
                assert case["limits"]["flagged"] == policy.limits([language], [words], [case["kind"]])[0, 0]
            else:
                assert policy.locate([language], [words])[0] < 0
    assert tables["supported"][:2] == [
        {"language": "en", "from": 50, "to": 500},
        {"language": "th", "from": 112, "to": 416},
    ]


def test_thresholds_of_an_export_whose_scores_depend_on_the_runtime_are_refused(build_export, tmp_path):
    with pytest.raises(InputError, match=r"depend on the runtime.*--precision int8"):
        write_app(build_export("mean", "int8-dynamic"), tmp_path / "app")
    assert not list(tmp_path.iterdir())


def test_an_export_needs_its_own_policy(build_export, tmp_path):
    with pytest.raises(InputError, match="The policy is for model"):
        write_app(build_export(), tmp_path / "app", build_export("mean") / "policy.json")
    bare = shutil.copytree(build_export(), tmp_path / "bare", ignore=shutil.ignore_patterns("policy.json"))
    with pytest.raises(InputError, match="corpus calibrate"):
        write_app(bare, tmp_path / "app")
    with pytest.raises(InputError, match="corpus export"):
        write_app(tmp_path, tmp_path / "app")


def test_a_large_graph_is_cut_into_parts(build_export, monkeypatch):
    monkeypatch.setattr("corpus.app.browser_model.PART_BYTES", 4000)
    parts = [content for path, content in model_files(build_export()).items() if path.endswith(".bin")]
    assert len(parts) == 3 and b"".join(parts) == (build_export() / "model.onnx").read_bytes()


def test_a_library_comes_from_a_folder_only_with_its_pinned_hash(tmp_path, monkeypatch):
    path = tmp_path / "scope-tool-1.0.0.tgz"
    with tarfile.open(path, "w:gz") as archive:
        for name in ("package/dist/tool.mjs", "package/LICENSE", "package/install.js"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    digest = base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode()
    library = Library("@scope/tool", "1.0.0", digest, "MIT", "", ("dist/tool.mjs", "LICENSE"))
    assert set(library_files(library, tmp_path)) == {"lib/tool.mjs", "lib/scope-tool.LICENSE.txt"}
    path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(CheckError, match="differs from the hash"):
        library_files(library, tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"npm is not installed.*--libraries"):
        library_files(library)


def test_the_app_holds_every_licence_that_it_names(build_app):
    app = build_app("sentence")
    notices = (app / "licences.txt").read_text()
    named = set(re.findall(r"lib/[\w-]+\.LICENSE\.txt", notices))
    assert len(named) == 4 and all((app / path).stat().st_size > 1000 for path in named)
    assert "CC0" in notices and "CC BY 4.0" in notices


def test_the_server_answers_only_this_machine(build_app):
    with open_server(build_app()) as server:
        assert server.server_address[0] == "127.0.0.1"
        with pytest.raises(InputError, match="--port"):
            open_server(build_app(), server.server_port)
    with serving(build_app()) as address:
        for host, status in {"localhost:1": 200, "example.org": 403}.items():
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request("HEAD", "/", headers={"Host": host})
            assert connection.getresponse().status == status
            connection.close()


def test_both_languages_have_the_same_words_to_fill():
    def blanks(table):
        if isinstance(table, str):
            return sorted(re.findall(r"\{\w+\}", table))
        return {key: blanks(value) for key, value in table.items()}

    words = tomllib.loads(files("corpus.app").joinpath("interface.toml").read_text(encoding="utf-8"))
    assert blanks(words["en"]) == blanks(words["th"])


@pytest.mark.parametrize("source", [r"^a", r"(?>a)", r"(?m:a)", r"\Ba", r"(?i:[a])", r"(?x) a"])
def test_a_pattern_that_would_mean_something_else_is_refused(source):
    with pytest.raises(ValueError, match="Cannot carry"):
        js_pattern(re.compile(source))


def test_the_command_writes_an_app_and_keeps_what_is_there(cli, build_app, build_export, tmp_path):
    code, out, _ = cli("app", build_export(), "--out", tmp_path / "site")
    assert code == 0 and "--serve" in out
    written = (tmp_path / "site" / "service_worker.js").read_bytes()
    assert written == (build_app() / "service_worker.js").read_bytes(), "the same input is no update"
    assert "already exists" in cli("app", build_export(), "--out", tmp_path / "site")[2]
    assert "--out" in cli("app", build_export())[2]
