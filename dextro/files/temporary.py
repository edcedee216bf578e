"""Temporary folders, under TMPDIR, that go when they are no longer needed."""

import atexit
import shutil
import tempfile
import weakref
from pathlib import Path

from dextro.files.local import LocalPath


class TemporaryFolder:
    """Removed when the last reference to it goes, or at exit."""

    def __init__(self) -> None:
        self.location = LocalPath(Path(tempfile.mkdtemp(prefix="dextro-")))
        self.remove = weakref.finalize(self, shutil.rmtree, self.location.path, True)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A copy in another process must not remove the folder."""
        return str, (str(self.location),)


def process_folder() -> LocalPath:
    """A new folder that stays until the process exits."""
    folder = TemporaryFolder()
    atexit.register(lambda: folder.remove())
    return folder.location
