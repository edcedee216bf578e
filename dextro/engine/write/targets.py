"""From an output path and the writing options to an `Output`."""

from collections.abc import Callable

from dextro.engine.write.output import Output
from dextro.engine.write.to_file import FileOutput
from dextro.engine.write.to_folder import FolderOutput
from dextro.engine.write.to_store import StoreOutput
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.files.streams import format_suffix, split_compression
from dextro.formats.base import Format
from dextro.formats.registry import FOLDERS, FORMATS

_WRITABLE = {one.name: one for one in FORMATS if one.writer}
_FOLDERS = {one.name: one for one in FOLDERS}
_BY_SUFFIX = {".zarr": "store"} | {one.suffix: one.name for one in _WRITABLE.values() if one.suffix}
_COMPRESSIBLE = {one.name: one.suffix or one.name for one in FORMATS if one.compressible}
TEXT_FORMATS = {one.name: one.suffix or one.name for one in FORMATS if one.prints_decimals}


def format_of(target: Location) -> str | None:
    return _BY_SUFFIX.get(format_suffix(target.name))


def make_output(
    target: Location,
    input_folder: Callable[[], Location | None],
    format: str | None,
    decimals: int | None,
    replace_spaces: str | None,
    keep_moments: bool,
) -> Output:
    """With no format and no known suffix, it is a folder of the input's kind, if that is one."""
    name, compression = format or format_of(target), split_compression(target.name)[1]
    compressible = ", ".join(_COMPRESSIBLE.values())
    if format and format not in (known := ["store", *_WRITABLE, *_FOLDERS]):
        raise InputError(f"{format!r} is not a format. There are {', '.join(known)}.")
    source = input_folder() if name is None or name in _FOLDERS else None
    kind = next((one.name for one in FOLDERS if source and one.holds(source)), None)
    name = name or kind
    if name is None:
        raise InputError(
            f"{target} does not say which format to write. End it in {', '.join(_BY_SUFFIX)}; "
            f"{compressible} may go on with .gz, .bz2, .xz or .zst. "
            "For a folder, pass --format model2vec."
        )
    refuse_unwritable(target, name in _COMPRESSIBLE, compressible)
    if decimals is not None and (name not in TEXT_FORMATS or not 0 <= decimals <= 45):
        printed = ", ".join(TEXT_FORMATS.values())
        raise InputError(f"--decimals takes 0 to 45, and applies only to {printed} output.")
    settings = {"format": name, "decimals": decimals, "replace_spaces": replace_spaces}
    # Through a link, so that both of an output's names lead to one lock and one result.
    real = target.followed()
    if name in _FOLDERS:
        return FolderOutput(real, settings, _FOLDERS[name].writer(source if kind == name else None))
    if (file_format := _WRITABLE.get(name or "")) and file_format.writer:
        _refuse_stale_side_files(file_format, target, real)
        return FileOutput(real, settings, file_format, file_format.writer(decimals), compression)
    return StoreOutput(real, settings, keep_moments)


def refuse_unwritable(target: Location, may_compress: bool, compressible: str) -> None:
    if target.on_the_web:
        raise InputError(f"{target} is a web address, which cannot be written to.")
    if split_compression(target.name)[1] and not may_compress:
        raise InputError(f"{target}: only {compressible} can be compressed.")


def _refuse_stale_side_files(format: Format, link: Location, real: Location) -> None:
    """One beside the link would stay as it is, and then be read with the new rows."""
    for named, written in zip(format.side_files(link), format.side_files(real), strict=True):
        if named != written and named.exists() and not named.overlaps(written):
            raise InputError(
                f"{link} is a link to {real}, but {named} is not a link to {written}. "
                "Make it one, or remove it."
            )
