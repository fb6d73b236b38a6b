"""Turning a driver's error into a message that says what to do."""

import re
from collections.abc import Sequence

from sqlclust.odbc.addresses import named_connections
from sqlclust.odbc.secrets import MASK, mask_secrets

# An error crosses DuckDB as text, so the command line knows a passing fault by this sentence.
RETRY = "Trying again may work."

NO_LIBRARY = (
    "the ODBC driver manager is not installed. Install unixODBC (Debian and Ubuntu: apt install unixodbc; "
    "Red Hat: dnf install unixODBC; macOS: brew install unixodbc), and your database's ODBC driver."
)

# The first pattern that is found in "STATE message" decides.
_ADVICE = {
    r"^IM002|^IM012|^IM010": (
        "there is no such connection name, DSN or driver. Set the variable SQLCLUST_ODBC_<NAME>, or give "
        "a full ODBC string; `sqlclust odbc sources` lists what is here. Named connections: {names}. "
        "Installed drivers: {drivers}."
    ),
    r"^IM003|^01000.*Can't open lib": (
        "the ODBC driver is not installed. For SQL Server install Microsoft's msodbcsql18, for PostgreSQL "
        "odbc-postgresql, or name one of the installed drivers: {drivers}."
    ),
    r"^08.*certificate": (
        "the server's certificate was refused. Install its issuer's certificate on this machine and connect "
        "by the name on it, or give ServerCertificate=FILE. TrustServerCertificate=yes skips the check, "
        "and lets anyone on the network pose as the server."
    ),
    r"^08.*(Encryption not supported|does not support SSL)": (
        "the server does not offer encryption, and the driver requires it. Turn on TLS on the server. "
        "Encrypt=no connects without it, and sends your data in the clear."
    ),
    r"^(08|28|42).*(Cannot open database|database .* does not exist)": (
        "the database does not exist, or this login may not use it. Check Database in the connection."
    ),
    r"^28|^08.*(authentication failed|no password supplied|pg_hba)": (
        "the login failed. Check the user and the password. In an ODBC string, a password that holds "
        "; or a space goes in braces, with }} doubled; in a URL it is percent-encoded."
    ),
    r"^HYT|^08.*timeout expired|^57014.*timeout": (
        "timed out. Check the server's name, its port and the firewall, and whether another session "
        f"holds a lock; to wait longer, raise timeout. {RETRY}"
    ),
    r"^08001": f"could not reach the server. Check its name and port, and that it is running. {RETRY}",
    r"^08|^57P0": f"the connection was lost. {RETRY}",
    r"^40001|^40P01": f"the server ended the transaction in favour of another. {RETRY}",
}


def explain(fault: Exception, drivers: Sequence[str], passwords: Sequence[str]) -> str:
    state, message = fault.args[0], str(fault.args[-1])
    whole = f"{state} {message}"
    advice = next((text for pattern, text in _ADVICE.items() if re.search(pattern, whole, re.I | re.S)), None)
    for password in passwords:
        message = message.replace(password, MASK)
    said = " ".join(re.sub(r"^(\[[^\]]*\] ?)+|( \(-?\d+\))? \(SQL\w+\)", "", mask_secrets(message)).split())
    if advice is None:
        return f"the server refused ({state}): {said}"
    here = {"names": ", ".join(named_connections()) or "none", "drivers": ", ".join(drivers) or "none"}
    return f"{advice.format(**here)} The driver said ({state}): {said}"
