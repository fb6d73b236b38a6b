"""examples/flickr_tags.py against a local server that answers as flickr.photos.search is documented to."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import duckdb
import pytest

SCRIPT = Path(__file__).parents[2] / "examples" / "flickr_tags.py"
# More than one search serves, with over a page uploaded in one second.
PHOTOS = [
    {
        "id": str(53_000_000_000 + n),
        "dateupload": str(1_700_000_000 - (900 if 900 <= n < 2100 else n)),
        "tags": f"θάλασσα o'neill t{n % 7}" if n % 10 else "",
    }
    for n in range(4600)
]
EXPECTED = {(int(photo["id"]), tag) for photo in PHOTOS for tag in photo["tags"].split()}


class Search(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.times.append(time.monotonic())
        self.server.paths.append(self.path)
        status, reply = self.server.faults.pop(len(self.server.times), None) or (200, self.answer(query))
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(reply.encode() if isinstance(reply, str) else json.dumps(reply).encode())

    def answer(self, query):
        if query["api_key"] != "right-key":
            return {"stat": "fail", "code": 100, "message": "Invalid API Key (Key has invalid format)"}
        wanted = {"method": "flickr.photos.search", "format": "json", "nojsoncallback": "1"}
        assert (wanted | {"sort": "date-posted-desc", "extras": "tags,date_upload"}).items() <= query.items()
        found = [photo for photo in PHOTOS if int(photo["dateupload"]) <= int(query["max_upload_date"])]
        found = found if query["text"] == "sea & sun" else []
        size, page = min(int(query["per_page"]), 500), int(query["page"])
        counts = {"page": page, "pages": -(-len(found) // size), "perpage": size, "total": len(found)}
        return {"photos": counts | {"photo": found[:4000][(page - 1) * size : page * size]}, "stat": "ok"}

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Search) as running:
        running.times, running.paths, running.faults = [], [], {}
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def gather(server, tmp_path):
    def run(*options, search="sea & sun", key="right-key"):
        database = tmp_path / "photos.duckdb"
        local = ["--endpoint", f"http://127.0.0.1:{server.server_port}/services/rest/", "--pause", "0.002"]
        done = subprocess.run(
            [sys.executable, SCRIPT, database, search, *local, *options],
            env=os.environ | {"FLICKR_API_KEY": key, "no_proxy": "*"},
            capture_output=True,
            text=True,
        )
        with duckdb.connect(database) as con:
            return done, set(con.execute("FROM photo_tags").fetchall())

    return run


def test_gathers_every_photo_through_passing_faults(gather, server):
    unavailable = {"stat": "fail", "code": 105, "message": "Service currently unavailable"}
    server.faults = {2: (429, ""), 4: (200, unavailable), 6: (502, ""), 7: (200, '{"photos": {')}
    done, rows = gather()
    assert done.stdout.startswith("4,600 photos"), done.stderr
    assert rows == EXPECTED
    assert server.times[2] - server.times[1] >= 1


def test_resumes_where_it_failed(gather, server):
    server.faults = {4: (403, "")}
    done, rows = gather()
    assert "HTTP 403" in done.stderr and done.returncode == 1
    assert set() < rows < EXPECTED
    assert gather()[1] == EXPECTED
    assert server.paths[3] == server.paths[4] and len(set(server.paths)) == len(server.paths) - 1


def test_stops_at_the_number_asked_for(gather, server):
    assert gather("--photos", "400")[0].stdout.startswith("500 photos")
    assert gather(search="nothing")[0].stdout.startswith("0 photos")
    assert len(server.times) == 2


def test_a_wrong_key_is_reported_and_not_shown(gather, server):
    done, _ = gather(key="wrong-key")
    assert "Invalid API Key" in done.stderr and "wrong-key" not in done.stderr
    assert len(server.times) == 1
