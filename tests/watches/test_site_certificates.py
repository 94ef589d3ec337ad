import ssl
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from ronde.watches.site.certificates import review
from tests.support.clock import FakeClock
from tests.support.system import need
from tests.support.web import Reply

HOUR, DAY = 3600, 86400


@pytest.fixture
async def rig(make_rig):
    return await make_rig(clock=FakeClock(time.time()))


@pytest.fixture
def serve(make_web, tmp_path):
    """HTTPS servers whose authority is in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def serve(days=365, name="127.0.0.1", starts=-30, **arguments):
        now, context = datetime.now(UTC), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        dates = {"not_before": now + timedelta(starts), "not_after": now + timedelta(days)}
        authority.issue_cert(name, **dates).configure_cert(context)
        return make_web(tls=context, **arguments)

    return serve


async def test_the_host_whose_certificate_ends_soon_is_named_once(rig, serve):
    first = serve(days=3, reply=Reply(status=302, headers={"location": serve().url}))
    loop = await rig.start(f"10m {first.url} --ca-file ca.pem")
    await rig.turns(loop, 4)
    (warning,) = rig.take()
    end = datetime.fromisoformat(warning.data["expires_at"])
    assert abs(end.timestamp() - time.time() - 3 * DAY) < HOUR
    assert warning.title == f"The certificate of 127.0.0.1:{first.port} expires on {end:%F}"
    assert loop.state.health == "ok"


@pytest.mark.parametrize(
    ("certificate", "options", "said", "proposal"),
    [
        ({"days": -1}, "--ca-file ca.pem", "has expired", "Renew"),
        ({"starts": 2}, "--ca-file ca.pem", "is not valid yet", "clock"),
        ({"name": "expired.example"}, "--ca-file ca.pem", "is for another name", "covers"),
        ({}, "", "is not trusted", "--ca-file"),
    ],
)
async def test_a_bad_certificate_is_named(rig, serve, certificate, options, said, proposal):
    await rig.start(f"1m {serve(**certificate).url} {options}")
    (event,) = rig.take()
    assert event.type == "failing"
    assert said in event.title
    assert proposal in event.proposal


async def test_insecure_accepts_it(rig, serve):
    loop = await rig.start(f"1m {serve(days=-1).url} --insecure")
    assert (loop.state.health, rig.take()) == ("ok", [])


async def test_a_port_that_speaks_no_tls(rig, web):
    await rig.start(f"1m https://127.0.0.1:{web.port}")
    assert rig.take()[0].data["cause"] == "tls"


def test_the_system_store_is_trusted(cli, serve, tmp_path):
    assert cli("check", serve().url, SSL_CERT_FILE=str(tmp_path / "ca.pem")).code == 0


async def test_a_loop_trusts_the_store_of_the_shell_that_started_it(rig, serve, tmp_path):
    loop = await rig.start(f"1m {serve().url}", SSL_CERT_FILE=str(tmp_path / "ca.pem"))
    assert loop.state.health == "ok"


async def test_a_self_signed_certificate_is_its_own_authority(rig, make_web, tmp_path):
    arguments = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3 -subj /CN=shop "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out self.pem"
    )
    subprocess.run([need("openssl"), *arguments.split()], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "self.pem", tmp_path / "key.pem")
    loop = await rig.start(f"1m {make_web(tls=context).url} --ca-file self.pem")
    await rig.turns(loop)
    assert (loop.state.health, rig.take_types()) == ("ok", ["warning"])


@pytest.mark.parametrize("content", [None, "not a certificate"])
async def test_a_bad_ca_file_is_no_outage(rig, serve, tmp_path, content):
    if content:
        (tmp_path / "bad.pem").write_text(content)
    await rig.start(f"1m {serve().url} --ca-file bad.pem")
    (event,) = rig.take()
    assert (event.type, "bad.pem" in event.title) == ("blind", True)


def warning_hours(end_at, hours):
    known, told = {}, []
    for hour in range(hours):
        known, warnings = review(known, {"shop": end_at(hour) * HOUR}, hour * HOUR)
        told += [hour] * len(warnings)
    return told


def test_a_short_lived_certificate_that_renews_is_told_once_and_again_if_it_stops():
    assert warning_hours(lambda hour: min(hour // 8, 9) * 8 + 12, 84) == [0, 82]


def test_each_long_lived_certificate_gets_its_warning():
    ninety = 90 * 24
    told = warning_hours(lambda hour: ninety if hour < ninety - 24 else 2 * ninety, 2 * ninety)
    assert [hour // 24 for hour in told] == [76, 166]


def test_replicas_with_different_certificates_do_not_repeat_it():
    assert warning_hours(lambda hour: 240 if hour % 2 else 9000, 100) == [1]
