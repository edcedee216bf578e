"""From a fit to an adapter file, and from either to the maps that `apply` uses."""

from typing import Any

from dextro import opening
from dextro.engine.write.output import Output
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.store.contents import Fitted


def maps_of(given: Any, storage_options: dict[str, Any] | None) -> tuple[Fitted, list[Location]]:
    """Also returns where they were read from."""
    fitted = opening.open(given, storage_options=storage_options)
    if fitted.contents.fitted is None:
        raise InputError(f"{fitted.name} holds no maps. Give a .zarr store that dextro fit wrote.")
    return fitted.contents.fitted, fitted.contents.table.locations()


def with_adapter(output: Output, target: Location) -> Output:
    """The same output, which also saves the fit's maps."""
    raise InputError("Adapters cannot be saved yet.")
