"""Our SQL functions, as a user names them in a command."""

from sqlclust.functions import catalogue
from sqlclust.functions.declaration import Function
from sqlclust.runtime.errors import SqlclustError, suggestion


def function_named(name: str) -> Function:
    if name.lower() not in catalogue():
        raise SqlclustError(f"there is no function '{name}'.{suggestion(name, catalogue())}")
    return catalogue()[name.lower()]
