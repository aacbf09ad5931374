import pytest

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import connect
from siameseduo.settings import load_settings

LOGIN = {"mechanism": "PLAIN", "username": "plant"}


def test_a_password_from_a_file_or_a_variable_reaches_both_clients_and_no_text(
    tmp_path, monkeypatch
):
    (tmp_path / "password").write_bytes("\ufeff 0071 é\r\n".encode())
    from_file = load_settings(security=LOGIN | {"password_file": tmp_path / "password"})
    monkeypatch.setenv("SIAMESEDUO_SECURITY__PASSWORD", " 0071 é")
    for settings in (from_file, load_settings(security=LOGIN)):
        assert settings.security.for_librdkafka()["sasl.password"] == " 0071 é"
        assert settings.security.for_aiokafka()["sasl_plain_password"] == " 0071 é"
        assert "0071" not in repr(settings) + settings.model_dump_json()


@pytest.mark.parametrize(
    ("security", "cause"),
    [
        ({"password": "s3cret"}, "go together"),
        (LOGIN | {"password": "s3cret", "mechanism": "OAUTHBEARER"}, "token_url"),
        (LOGIN | {"password": "s3cret", "mechanism": "GSSAPI"}, "SCRAM-SHA-256"),
        (LOGIN | {"pasword": "s3cret"}, "no such setting"),
        (LOGIN | {"password": "s3cret", "extensions": {"a": "b"}}, "need mechanism OAUTHBEARER"),
        ({"extensions": {"logicalCluster": "a,b"}}, "extensions.logicalCluster"),
        ({"cert_file": __file__}, "key_file"),
        ({"ca_file": "/no/such/file"}, "ca_file"),
        ({"ca_file": __file__}, "TLS files"),
    ],
)
def test_a_mistake_is_named_without_the_secret(security, cause):
    with pytest.raises(InputError, match=cause) as caught:
        connect(load_settings(broker="127.0.0.1:0", security=security))
    assert "s3cret" not in str(caught.value)


def test_a_password_file_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "password").write_text("s3cret", "utf-16")
    settings = load_settings(security=LOGIN | {"password_file": tmp_path / "password"})
    with pytest.raises(InputError, match=r"password_file .* is not readable UTF-8"):
        settings.security.for_librdkafka()
