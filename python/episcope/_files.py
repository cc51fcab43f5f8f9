import os
import secrets
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    draft = path.with_name(f".episcope-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
