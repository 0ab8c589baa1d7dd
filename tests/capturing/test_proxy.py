"""What passes the proxy, and what it refuses. Every address here is a mock's or the proxy's own."""

import base64
import gzip
import json
import os
import socket
import ssl
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import brotli
import pytest
import trustme

from ctxtui.capturing.recorder import _recorder_of, capture
from ctxtui.capturing.writer import zstd
from tests.capturing.mock import CHAT, KEY, PATIENCE, Handler, Upstream, chat, post, recorded, send, sse, unpacked

PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def address(path="/chat/completions"):
    return os.environ["OPENAI_BASE_URL"] + path


def test_headers_and_bytes_pass_unchanged_both_ways(upstream):
    body = b'{ "messages" : [ {"role":"user","content":"caf\\u00e9 \xe2\x9c\x93"} ],\r\n "temperature": 1.50 }'
    asked = [("X-Twice", "1"), ("Authorization", f"Bearer {KEY}"), ("X-Twice", "2"), ("X-Long", "x" * 20_000)]
    told = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("Retry-After", "7")]
    upstream.script.append(lambda handler: handler.whole(b"<h1>Busy \xff</h1>", 529, told))
    with capture() as calls:
        response = post(address("/a%2Fb/../chat/completions?q=%7e+x&q"), body, asked)
        post(address())
    seen = upstream.seen[0]
    assert (seen.target, seen.body) == ("/v1/a%2Fb/../chat/completions?q=%7e+x&q", body)
    assert seen.headers == [("Host", urlsplit(upstream.url).netloc), *asked, ("Content-Length", str(len(body)))]
    assert (response.status, response.body) == (529, b"<h1>Busy \xff</h1>")
    assert response.getheaders() == [("Content-Type", "application/json"), ("Content-Length", "15"), *told]
    assert [name for name, _ in upstream.seen[1].headers] == ["Host", "Content-Length"]
    assert body.replace(b"\r\n", b"") in unpacked(calls)


@pytest.mark.parametrize("encoding", PACKERS)
def test_packed_bodies_pass_packed_and_are_recorded_unpacked(upstream, encoding):
    whole, pieces = chat()
    request, reply = (PACKERS[encoding](json.dumps(body).encode()) for body in (CHAT, whole))
    stream = PACKERS[encoding](b"".join(pieces))
    header = [("Content-Encoding", encoding)]
    upstream.script += [
        lambda handler: handler.whole(reply, headers=header),
        lambda handler: handler.stream([stream[:9], stream[9:]], header),
    ]
    with capture() as calls:
        assert [post(address(), request, header).body for _ in range(2)] == [reply, stream]
    assert upstream.seen[0].body == request
    first, second = recorded(calls)
    assert (first["request"], first["response"], second["response"]) == (CHAT, whole, b"".join(pieces).decode())
    assert second["first_token"] is not None


def test_a_stream_packed_event_by_event_is_recorded_whole(upstream):
    pieces = chat()[1]
    upstream.script.append(lambda handler: handler.stream(map(gzip.compress, pieces), [("Content-Encoding", "gzip")]))
    with capture() as calls:
        post(address())
    assert recorded(calls)[0]["response"] == b"".join(pieces).decode()


def test_a_body_that_cannot_be_read_passes_with_one_warning(upstream):
    bodies = [b'{"messages": [', b"\xff\xfe", b"[" * 100_000, json.dumps(CHAT).encode()]
    upstream.script += [lambda handler: handler.whole(b"no gzip", headers=[("Content-Encoding", "gzip")])] * 4
    with pytest.warns(UserWarning, match="could not be read") as warned, capture() as calls:
        assert [post(address(), body).body for body in bodies] == [b"no gzip"] * 4
    assert ([seen.body for seen in upstream.seen], len(warned)) == (bodies, 1)
    assert [(call["request"], call["response"]) for call in recorded(calls)] == [(CHAT, None)]


def test_what_is_no_model_call_passes_and_is_not_recorded(upstream):
    upload = os.urandom(3_000_000)
    with capture() as calls:
        assert post(address("/models"), b"", method="GET").status == 200
        assert post(address("/files"), upload, [("Content-Type", "multipart/form-data; boundary=x")]).status == 200
        post(address("/embeddings"), {"input": "pears"})
        post(address("/oauth/token"), {"refresh_token": KEY})
        post(address("/own/endpoint"), CHAT)
    assert upstream.seen[1].body == upload
    assert [call["url"] for call in recorded(calls)] == [f"{upstream.url}/v1/own/endpoint"]


def test_a_request_is_in_the_file_before_its_reply_and_cancels_upstream(upstream):
    upstream.script.append(lambda handler: handler.wait_for_hang_up())
    with capture() as calls:
        connection = send(address())
        for _ in range(PATIENCE * 100):
            if upstream.hung_up.wait(0.01) or (len(calls) and upstream.seen):
                break
        assert [(call["request"], "status" in call) for call in recorded(calls)] == [(CHAT, False)]
        connection.close()
        assert upstream.hung_up.wait(PATIENCE)
    assert [(call["status"], call["fault"]) for call in recorded(calls)] == [(None, "cancelled")]


@pytest.mark.parametrize(("count", "fault"), [(2, "cancelled"), (None, None)])
def test_hanging_up_is_a_fault_only_before_the_last_event(upstream, count, fault):
    pieces = chat()[1][:count]
    upstream.script.append(lambda handler: (handler.stream(pieces, ends=False), handler.wait_for_hang_up()))
    with capture() as calls, send(address()).getresponse() as response:
        response.read(len(b"".join(pieces)))
    assert [(call.get("fault"), call["response"]) for call in recorded(calls)] == [(fault, b"".join(pieces).decode())]


def test_many_streams_at_once_arrive_whole(upstream):
    count = 120
    all_open = threading.Barrier(count, timeout=PATIENCE)

    def pieces(name):
        return sse(*({"choices": [{"delta": {"content": f"{name}.{index}"}}]} for index in range(10)))

    def answer(handler):
        all_open.wait()
        handler.stream(pieces(json.loads(handler.body)["user"]))

    upstream.script += [answer] * count
    with capture() as calls, ThreadPoolExecutor(count) as pool:
        bodies = list(pool.map(lambda name: post(address(), CHAT | {"user": name}).body, range(count)))
    assert bodies == [b"".join(pieces(name)) for name in range(count)]
    assert {call["request"]["user"]: call["response"].encode() for call in recorded(calls)} == dict(enumerate(bodies))


def talk(*messages, ending=b"}"):
    """Send raw messages on one connection, and give what came back after each, up to its `ending` or a hang-up."""
    parts, replies = urlsplit(address()), []
    with socket.create_connection((parts.hostname, parts.port), PATIENCE) as connection:
        for message, end in (each if isinstance(each, tuple) else (each, ending) for each in messages):
            connection.sendall(message.replace(b"PATH", parts.path.encode()).replace(b"HOST", parts.netloc.encode()))
            replies.append(b"")
            while not replies[-1].endswith(end) and (data := connection.recv(1 << 16)):
                replies[-1] += data
    return replies


START = b"POST PATH/chat/completions HTTP/1.1\r\nHost: HOST\r\n"
BODY = b'{"messages":[]}'
REQUEST = START + b"Content-Length: 15\r\n\r\n" + BODY
OK = b"HTTP/1.1 200 Fine\r\nUpgrade: h2\r\nConnection: Upgrade\r\ncontent-LENGTH: 2\r\n\r\n{}"


def raw(reply, closes=False):
    def answer(handler):
        handler.wfile.write(reply)
        handler.close_connection = closes

    return answer


def test_one_connection_carries_every_way_of_framing_a_request(upstream):
    upstream.script += [raw(OK), raw(OK), raw(OK[:-2]), raw(OK), raw(OK)]
    with capture() as calls:
        replies = talk(
            START + b'Transfer-Encoding: chunked\r\n\r\n5\r\n{"mes\r\na\r\nsages":[]}\r\n0\r\n\r\n',
            (START + b"Expect: 100-continue\r\nContent-Length: 15\r\n\r\n", b"\r\n\r\n"),
            BODY,
            (START.replace(b"POST", b"HEAD") + b"\r\n", b"\r\n\r\n"),
            START + b"Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 15\r\n\r\n" + BODY,
            (REQUEST.replace(b"PATH", b"/wrong"), b"}}"),
            REQUEST,
        )
    assert replies.pop(5).startswith(b"HTTP/1.1 404")
    assert replies == [OK, b"HTTP/1.1 100 Continue\r\n\r\n", OK, OK[:-2], OK, OK]
    assert [seen.body for seen in upstream.seen] == [BODY, BODY, b"", BODY, BODY]
    assert [(call["request"], call["status"]) for call in recorded(calls)] == [({"messages": []}, 200)] * 4


def test_one_connection_reaches_each_upstream(upstream, monkeypatch):
    with Upstream() as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url)
        upstream.script, other.script = [raw(OK)] * 2, [raw(OK)]
        with capture():
            elsewhere = REQUEST.replace(b"PATH", urlsplit(os.environ["ANTHROPIC_BASE_URL"]).path.encode())
            assert talk(REQUEST, elsewhere, REQUEST) == [OK] * 3
    assert (len(upstream.seen), len(other.seen)) == (2, 1)


def test_a_reply_that_ends_by_closing_is_whole(upstream):
    upstream.script.append(raw(b"HTTP/1.0 200 OK\r\n\r\n{}", closes=True))
    with capture() as calls:
        assert post(address()).body == b"{}"
    assert [(call.get("fault"), call["response"]) for call in recorded(calls)] == [(None, {})]


def test_a_reply_that_is_not_valid_http_still_passes(upstream):
    odd = b"HTTP/1.1 200 OK\r\nNo colon here\r\nContent-Length: 2\r\n\r\n{}"
    upstream.script += [raw(odd), raw(OK)]
    with pytest.warns(UserWarning, match="could not be read"), capture() as calls:
        assert talk(REQUEST, REQUEST) == [odd, OK]
    assert [call["response"] for call in recorded(calls)] == [None, {}]


@pytest.mark.parametrize("message", [b"\x16\x03\x01 no HTTP", b"CONNECT HOST HTTP/1.1\r\nHost: HOST\r\n\r\n"])
def test_what_is_no_request_is_hung_up_on(upstream, message):
    with capture():
        assert (talk(message), upstream.seen) == ([b""], [])


def test_a_large_reply_to_a_slow_reader_arrives_whole(upstream):
    body = os.urandom(20_000_000)
    upstream.script.append(lambda handler: handler.whole(body))
    with capture():
        response = send(address("/files/1/content"), b"", method="GET").getresponse()
        time.sleep(0.1)
        assert response.read() == body


def test_bodies_that_only_some_parsers_read_are_recorded():
    with capture() as calls:
        post(address(), b'{"messages":[{"role":"user","content":"half \\ud83d"}],"seed":Infinity}')
    assert recorded(calls)[0]["request"]["messages"][0]["content"] == "half \ud83d"


def test_a_redirect_is_the_clients_to_follow(upstream):
    with Upstream() as other, capture():
        for location in ("/v1/moved", f"{upstream.url}/v1/moved", f"{other.url}/v1/moved"):
            upstream.script.append(lambda handler, to=location: handler.whole(b"", 307, [("Location", to)]))
        locations = [post(address()).getheader("Location") for _ in range(3)]
        assert locations == [address("/moved"), address("/moved"), f"{other.url}/v1/moved"]
        assert other.seen == []


def test_an_upstream_that_is_down_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with capture(upstream=url) as calls:
            response = post(address())
    assert (response.status, f"could not reach {url}" in response.body.decode()) == (502, True)
    assert recorded(calls)[0]["fault"] == "unreachable"


def test_a_websocket_passes_and_codex_is_told_to_post():
    from websockets.sync.client import connect
    from websockets.sync.server import serve

    def echo(connection):
        connection.send(f"{connection.request.path} {connection.request.headers['Authorization']}")
        connection.send(connection.recv())
        connection.close(4001, "enough")

    with serve(echo, "127.0.0.1", 0, subprotocols=["chat"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with capture(upstream=f"http://127.0.0.1:{server.socket.getsockname()[1]}"):
            url = address("/realtime").replace("http", "ws", 1)
            with connect(url, additional_headers={"Authorization": KEY}, subprotocols=["chat"]) as client:
                client.send(b"\0sound")
                heard = [client.recv(PATIENCE), client.recv(PATIENCE)]
                with pytest.raises(Exception, match=r"4001.*enough"):
                    client.recv(PATIENCE)
            assert (heard, client.subprotocol) == ([f"/v1/realtime {KEY}", b"\0sound"], "chat")
            codex = [("Connection", "Upgrade"), ("Upgrade", "websocket"), ("originator", "codex_exec")]
            assert post(address("/responses"), b"", codex, "GET").status == 426


def test_it_listens_on_loopback_under_a_prefix_that_cannot_be_guessed():
    with capture():
        parts = urlsplit(address())
    assert _recorder_of(os.getpid())._listener.getsockname() == ("127.0.0.1", parts.port)
    assert len(bytes.fromhex(parts.path.split("/")[1])) >= 12


@pytest.mark.parametrize(
    "header", [("Origin", "https://page.example"), ("Sec-Fetch-Site", "cross-site"), ("Host", "page.example")]
)
def test_a_web_page_and_a_foreign_host_are_refused(upstream, header):
    with capture():
        assert post(address(), headers=[header]).status == 403
        assert upstream.seen == []
        assert post(address(), headers=[("Sec-Fetch-Mode", "cors")]).status == 200


def test_it_forwards_only_to_its_own_upstreams_and_serves_nothing(upstream):
    with Upstream() as other, capture() as calls:
        post(address())
        parts = urlsplit(address())
        _, prefix, route, *_ = parts.path.split("/")
        host = urlsplit(other.url).netloc
        refused = ["/", f"/{route}/v1/models", f"/{prefix}", f"/{prefix}/{route}@{host}/", str(calls.path)]
        for target in refused:
            assert post(f"http://{parts.netloc}{target}", b"", method="GET").status == 404
        with socket.create_connection((parts.hostname, parts.port), PATIENCE) as raw:
            raw.sendall(f"GET {other.url}/v1/models HTTP/1.1\r\nHost: {parts.netloc}\r\n\r\n".encode())
            assert raw.recv(12) == b"HTTP/1.1 404"
        assert len(upstream.seen) == 1
        post(f"http://{parts.netloc}/{prefix}/{route}//{host}/", b"", method="GET")
        assert (len(upstream.seen), other.seen) == (2, [])


def test_keys_reach_the_upstream_and_never_the_file(upstream, monkeypatch, scratch_home):
    secrets = [f"made-up-secret-{number:06}" for number in range(8)]
    (scratch_home / ".netrc").write_text("default login ada password from-netrc")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url.replace('//', f'//ada:{secrets[0]}@')}/{secrets[1]}/v1")
    headers = [
        ("X-Api-Key", secrets[2]),
        ("Cookie", f"id={secrets[3]}"),
        ("X-Unheard-Of", secrets[4]),
        ("X-Codex-Turn-Metadata", f'{{"origin":"https://ada:{secrets[5]}@git.example/shop"}}'),
        ("Thread-Id", "thread-1"),
    ]
    error = json.dumps({"error": f"Wrong keys: {secrets[2]}, {secrets[6]}, at /{secrets[1]}/v1"}).encode()
    upstream.script.append(lambda handler: handler.whole(error, 401, [("Set-Cookie", f"id={secrets[7]}")]))
    with capture() as calls:
        assert f"ada:{secrets[0]}@127.0.0.1" in address()
        assert post(address(f"/chat/completions?key={secrets[6]}"), CHAT | {"user": secrets[2]}, headers).body == error
    assert upstream.seen[0].target == f"/{secrets[1]}/v1/chat/completions?key={secrets[6]}"
    assert upstream.seen[0].headers[1:-1] == headers
    assert b"made-up-secret" not in unpacked(calls)
    assert recorded(calls)[0]["headers"]["thread-id"] == "thread-1"


@pytest.mark.parametrize(
    ("variable", "name", "status"),
    [("", "127.0.0.1", 502), ("SSL_CERT_FILE", "other.example", 502)]
    + [(variable, "127.0.0.1", 200) for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")],
)
def test_certificates_are_verified(monkeypatch, tmp_path, variable, name, status):
    authority, certificate = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(certificate)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "authority.pem"))
    with Upstream(certificate) as server, capture(upstream=server.url):
        response = post(address())
    assert (response.status, len(server.seen)) == (status, status == 200)
    assert (b"certificate is not trusted" in response.body) == (status == 502)


def test_the_users_proxy_is_kept_for_the_upstream_and_bypassed_for_the_recorder(upstream, monkeypatch):
    from urllib.request import Request, build_opener

    with Upstream() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//ada:pass@"))
        with capture() as calls:
            build_opener().open(Request(address(), json.dumps(CHAT).encode())).close()
    (seen,) = proxy.seen
    assert (seen.target, upstream.seen, len(calls)) == (f"{upstream.url}/v1/chat/completions", [], 1)
    assert dict(seen.headers)["Proxy-Authorization"] == f"Basic {base64.b64encode(b'ada:pass').decode()}"


def test_an_https_upstream_is_tunnelled_through_the_users_proxy(upstream, monkeypatch):
    with Upstream() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", f"//ada:{KEY}@"))
        proxy.script.append(lambda handler: handler.whole(b"", 407))
        with capture(upstream=upstream.url.replace("http", "https")):
            response = post(address())
    assert [(seen.method, seen.target) for seen in proxy.seen] == [("CONNECT", urlsplit(upstream.url).netloc)]
    assert (response.status, b"your proxy" in response.body, KEY.encode() in response.body) == (502, True, False)


def test_a_call_passes_through_the_tunnel_with_its_certificate_verified(monkeypatch, tmp_path):
    authority, certificate = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(certificate)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")

    def answer_inside_the_tunnel(handler):
        handler.start(200, [])
        with certificate.wrap_socket(handler.connection, server_side=True) as inside:
            Handler(inside, handler.client_address, handler.server)

    with Upstream() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//ada:pass@"))
        proxy.script += [answer_inside_the_tunnel] * 2
        with capture(upstream=proxy.url.replace("http", "https")):
            assert post(address()).status == 502
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
            assert post(address()).status == 200
    logins = [(seen.method, "Proxy-Authorization" in dict(seen.headers)) for seen in proxy.seen]
    assert logins == [("CONNECT", True), ("CONNECT", True), ("POST", False)]
