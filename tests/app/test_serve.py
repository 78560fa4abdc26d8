import socket

import pytest

from nadi_core.ui.server.access import Audience


@pytest.fixture(autouse=True)
def process_unchanged(monkeypatch):
    for process_wide in ("signal.signal", "sys.setswitchinterval"):
        monkeypatch.setattr(process_wide, lambda *_: None)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.0.1", "localhost", "::1", "[::1]"])
def test_loopback_is_the_owner(host):
    assert Audience.of(host).owner
    assert Audience.of(host).sees_private


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "example.test"])
def test_any_other_host_has_visitors_who_see_private_text_only_with_a_password(host):
    assert not Audience.of(host).sees_private
    assert Audience.of(host, signed_in=True).sees_private
    assert not Audience.of(host, signed_in=True).owner


@pytest.mark.parametrize(
    ("arguments", "space", "expected"),
    [
        ([], "", Audience(visitors=False)),
        (["--share"], "", Audience(visitors=True)),
        (["--public"], "", Audience(visitors=True)),
        (["--public", "--auth", "me:a:b"], "", Audience(visitors=True, signed_in=True)),
        ([], "someone/nadi", Audience(visitors=True)),
    ],
)
def test_the_command_works_out_its_audience(
    nadi, monkeypatch, tmp_path, arguments, space, expected
):
    audiences = []

    def record(model, audience, **options):
        audiences.append(audience)
        raise KeyboardInterrupt

    monkeypatch.setattr("nadi_core.ui.server.launch.serving", record)
    monkeypatch.setenv("SPACE_ID", space)
    monkeypatch.chdir(tmp_path)
    assert nadi("serve", "--host", "127.0.0.1", *arguments)[0] == 0
    assert audiences == [expected]


def test_the_options_reach_the_model_and_the_server(nadi, monkeypatch):
    started = []

    def record(model, audience, **options):
        started.append((model.use_names, len(model.labels), options["auth"]))
        raise KeyboardInterrupt

    monkeypatch.setattr("nadi_core.ui.server.launch.serving", record)
    for arguments in ([], ["--use-names", "--labels", "KW,BH", "--auth", "me:open: sesame"]):
        assert nadi("serve", *arguments)[0] == 0
    assert started == [(False, 19, None), (True, 2, ("me", "open: sesame"))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--auth", "nopassword"], "USER:PASSWORD"),
        (["--model", "missing"], "There is no model at missing"),
        (["--labels", "Atlantis"], "Unknown label"),
        (["--port", "0"], "--port"),
    ],
)
def test_a_bad_option_gets_one_line(nadi, arguments, message):
    status, _, errors = nadi("serve", *arguments)
    assert status != 0
    assert message in errors
    assert errors.count("\n") == 1


def test_a_port_in_use_is_named(nadi):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, errors = nadi("serve", "--port", port)
    assert status == 1
    assert errors.startswith(f"nadi: Cannot listen on 127.0.0.1:{port}: ")
