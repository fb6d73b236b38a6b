"""Gather the tags of public Flickr photos into the table photo_tags(photo, tag) of a DuckDB file.

    FLICKR_API_KEY=... python examples/flickr_tags.py photos.duckdb "greek islands" --photos 5000

Run it again to resume, or with a larger --photos to go further back. It is tested against a local server
that follows Flickr's documented replies; it has not run against Flickr itself.
"""

import argparse
import json
import os
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import duckdb

PER_PAGE = 500
MOST_PAGES = 8  # Flickr serves only the first 4,000 results of a search
ATTEMPTS = 8
UNAVAILABLE = (10, 105)  # Flickr's codes for "try later"

TABLES = """
CREATE TABLE IF NOT EXISTS photo_tags (photo BIGINT, tag VARCHAR, PRIMARY KEY (photo, tag));
CREATE TABLE IF NOT EXISTS flickr_photos (search VARCHAR, photo BIGINT, PRIMARY KEY (search, photo));
CREATE TABLE IF NOT EXISTS flickr_progress (search VARCHAR PRIMARY KEY, uploaded_by BIGINT, page INTEGER);
"""


def fetch_page(options: argparse.Namespace, uploaded_by: int, page: int) -> dict:
    query = {
        "method": "flickr.photos.search",
        "api_key": os.environ["FLICKR_API_KEY"],
        "text": options.search,
        "extras": "tags,date_upload",
        "sort": "date-posted-desc",
        "max_upload_date": uploaded_by,
        "per_page": PER_PAGE,
        "page": page,
        "format": "json",
        "nojsoncallback": 1,
    }
    asked_wait = 0
    for attempt in range(ATTEMPTS):
        time.sleep(max(asked_wait, options.pause * 2**attempt))
        try:
            with urlopen(f"{options.endpoint}?{urlencode(query)}", timeout=60) as response:
                reply = json.load(response)
        except HTTPError as fault:
            problem, retry_after = f"HTTP {fault.code}", fault.headers.get("Retry-After", "")
            asked_wait = int(retry_after) if retry_after.isdigit() else 0
            if fault.code != 429 and fault.code < 500:
                break
        except (OSError, HTTPException, ValueError) as fault:
            problem = type(fault).__name__  # its text may quote the address, which holds the key
        else:
            if reply["stat"] == "ok":
                return reply["photos"]
            problem = f"error {reply['code']}, {reply['message']}"
            if reply["code"] not in UNAVAILABLE:
                break
    raise SystemExit(f"The search failed: {problem}. What was gathered is saved; run again to resume.")


def store_page(con: duckdb.DuckDBPyConnection, search: str, photos: list[dict], place: tuple) -> None:
    """The photos and the place to resume from are saved together or not at all."""
    ids, tags = [int(photo["id"]) for photo in photos], [photo["tags"] for photo in photos]
    con.begin()
    con.execute("INSERT OR IGNORE INTO flickr_photos SELECT ?, unnest(?::BIGINT[])", [search, ids])
    con.execute(
        "INSERT OR IGNORE INTO photo_tags SELECT DISTINCT photo, tag "
        "FROM (SELECT unnest(?::BIGINT[]) AS photo, unnest(?::VARCHAR[]) AS tags), "
        "unnest(string_split(tags, ' ')) AS split(tag) WHERE tag <> ''",
        [ids, tags],
    )
    con.execute("INSERT OR REPLACE INTO flickr_progress VALUES (?, ?, ?)", [search, *place])
    con.commit()


def gather(con: duckdb.DuckDBPyConnection, options: argparse.Namespace) -> int:
    """Page backwards by upload time, so that neither new uploads nor the 4,000 limit lose a photo."""

    def count() -> int:
        return con.execute("SELECT count(*) FROM flickr_photos WHERE search = ?", search).fetchall()[0][0]

    search = [options.search]
    saved = con.execute("SELECT uploaded_by, page FROM flickr_progress WHERE search = ?", search).fetchall()
    uploaded_by, page = saved[0] if saved else (int(time.time()), 1)
    while page and count() < options.photos:  # page 0 marks the end
        found = fetch_page(options, uploaded_by, page)
        oldest = min((int(photo["dateupload"]) for photo in found["photo"]), default=uploaded_by)
        if page >= int(found["pages"]):
            page = 0
        elif oldest < uploaded_by:
            uploaded_by, page = oldest, 1
        elif page < MOST_PAGES:
            page += 1
        else:
            uploaded_by, page = uploaded_by - 1, 1
        store_page(con, options.search, found["photo"], (uploaded_by, page))
    return count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    parser.add_argument("search", help="words to find in titles, descriptions and tags")
    parser.add_argument("--photos", type=int, default=5000, help="stop at the page that reaches this many")
    parser.add_argument("--pause", type=float, default=1.0, help="seconds before a request: 3,600 an hour")
    parser.add_argument("--endpoint", default="https://api.flickr.com/services/rest/")
    options = parser.parse_args()
    if not os.environ.get("FLICKR_API_KEY"):
        parser.error("set FLICKR_API_KEY to your Flickr API key")
    with duckdb.connect(options.database) as con:
        con.execute(TABLES)
        print(f"{gather(con, options):,} photos gathered; their tags are in photo_tags.")


if __name__ == "__main__":
    main()
