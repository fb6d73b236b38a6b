#!/usr/bin/env bash
# Checks the server against Apache Superset, which it installs into an environment of its own.
#     bash tests/server/superset.sh [FOLDER]     (FOLDER keeps that environment for the next run)
set -euo pipefail
cd "$(dirname "$0")/../.."
folder=${1:-$(mktemp -d)}
[ $# -gt 0 ] || trap 'rm -rf "$folder"' EXIT
if [ ! -x "$folder/bin/superset" ]; then
    python3 -m venv "$folder"
    # Superset 6.1 does not list two packages that it imports, and fails with a newer Flask-Caching.
    "$folder/bin/pip" install -q "apache-superset==6.1.*" psycopg2-binary rich cachetools "flask-caching<2.4"
fi
"${PYTHON:-.venv/bin/python}" -m tests.server.superset_check "$folder/bin"
