"""Work that only reads: loading vectors to look at them, searching, verifying."""

from dataclasses import replace

from dextro.engine import passes
from dextro.engine.execute.connect import connect
from dextro.engine.execute.settings import RunSettings
from dextro.engine.execute.threads import Threads, available_cpus
from dextro.engine.plan.memory import Capacity, Demand, make_plan
from dextro.engine.read.inputs import Origin
from dextro.engine.write.to_file import provenance_of
from dextro.engine.write.to_folder import provenance_in
from dextro.errors import InputError
from dextro.files.location import Location
from dextro.kernels.nearest import Nearest, Queries
from dextro.store.contents import Contents
from dextro.store.reading import Store
from dextro.store.tables import Table
from dextro.units import MIB, format_size

_SEARCH_TASK = 40 * MIB  # A chunk, and a tile of its scores.
_PER_FOUND = 60  # A score and a row, in the tasks' results and while two of those are merged.
_PER_NAMED = 400  # One query's neighbours as Python objects, and as lines to print.


def threads_for(demand: Demand, settings: RunSettings) -> Threads:
    """As many as fit in the budget."""
    capacity = Capacity(settings.workers or available_cpus())
    return Threads(make_plan(demand, settings.memory_bytes, capacity).workers, settings.progress)


def load(origin: Origin, folder: Location, settings: RunSettings) -> Contents:
    opened = origin.open(Threads(1, settings.progress), folder / "download")
    demand, free = opened.demand, folder.free_bytes()
    threads = threads_for(demand, settings)
    if opened.copies_rows and free is not None and free < (size := 4 * demand.rows * demand.dims):
        raise InputError(
            f"Reading {origin.name} needs {format_size(size)} of temporary space, and there is "
            f"{format_size(free)}. Set TMPDIR to a larger disk, or convert it to a store first."
        )
    contents = opened.load(threads, folder / "rows")
    for place in origin.locations()[:1]:
        if place.on_the_web:
            break
        if found := provenance_of(place) if place.is_file() else provenance_in(place):
            return replace(contents, provenance=found)
    return contents


def search(table: Table, queries: Queries, settings: RunSettings) -> Nearest:
    found = queries.k * len(queries.vectors)
    held = _PER_FOUND * found + _PER_NAMED * queries.k + 2 * queries.vectors.nbytes
    task = _SEARCH_TASK + _PER_FOUND * found
    demand = Demand(*table.shape, held_bytes=held, converts=False, piece_bytes=task)
    workers = threads_for(demand, settings).workers
    scheduler = settings.scheduler if table.shared else "threads"
    with connect(replace(settings, scheduler=scheduler, workers=workers)) as executor:
        return passes.nearest("Searching", table, queries, executor)


def verify(store: Store, settings: RunSettings) -> list[str]:
    with connect(settings) as executor:
        return passes.faults(store, executor)
