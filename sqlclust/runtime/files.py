"""Writing a file so that a failure, such as a full disk, leaves the old one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlclust.runtime.errors import SqlclustError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place once it is complete."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise SqlclustError(f"{path} is not a regular file.")
    with TemporaryDirectory(dir=path.parent, prefix=".sqlclust-") as folder:
        draft = Path(folder, path.name)
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
