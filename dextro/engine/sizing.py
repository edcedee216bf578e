"""What a whole job asks of memory and of the disk."""

from dataclasses import replace

from dextro.engine.evidence import trial
from dextro.engine.job import Job
from dextro.engine.plan.disk import DiskNeed
from dextro.engine.plan.memory import Demand, Plan
from dextro.errors import InputError
from dextro.lexicon.links import Links
from dextro.steps.base import Sizes, single_steps
from dextro.units import format_size


def demand_of(job: Job, loading: Demand, links: Links | None) -> Demand:
    """Before the lexicons are matched, the core is known only to lie between none and all."""
    if links:
        linked, terms = links.graph.nnz + links.antonyms.nnz, 0
        if phrases := links.phrases:
            linked += (
                phrases.terms.links.nnz + phrases.terms.antonyms.nnz + phrases.pooling.nnz // 2
            )
            terms = len(phrases.terms.names)
        return _demand(job, loading, len(links.rows), linked, terms)
    sizes = [one.edges.footprint for one in job.lexicons + job.antonyms]
    # A word may bring another spelling of itself into the core, and a link goes both ways.
    core = min(loading.rows, 2 * sum(size.words for size in sizes))
    terms = sum(size.words for size in sizes) if job.may_teach_phrases else 0
    most = _demand(job, loading, core, sum(2 * size.links + size.pairs for size in sizes), terms)
    matching = sum(max(size.finding, size.graphing(size.links + size.pairs)) for size in sizes)
    return replace(_demand(job, loading, 0, 0), at_most=replace(most, matching_bytes=matching))


def _demand(job: Job, loading: Demand, core: int, linked: int, terms: int = 0) -> Demand:
    sizes = Sizes(loading.rows, loading.dims, core, linked, terms)
    step_bytes = max((step.working_bytes(sizes) for step in job.steps), default=0)
    printed = job.output.printed_per_value()
    return replace(
        loading,
        core=core,
        held_bytes=sum(one.edges.footprint.held for one in job.lexicons + job.antonyms),
        links=linked,
        step_bytes=step_bytes + (trial.working_bytes(sizes) if job.check else 0),
        solves=job.needs_moments or job.output.takes_moments(loading.dims),
        converts=loading.converts or printed > 0,
        printed=printed,
    )


def check_disk(job: Job, demand: Demand, plan: Plan, copies_input: bool) -> None:
    steps, dims = single_steps(job.steps), demand.dims
    for step in steps:
        dims = step.output_dims(dims)
    need = DiskNeed.of(demand, plan, dims * job.output.bytes_per_value(), len(steps), copies_input)
    free = job.output.target.free_bytes()
    if free is not None and free < need.total:
        raise InputError(
            f"The disk of {job.output.target} has {format_size(free)} free, and this job needs "
            f"{format_size(need.total)}: {format_size(need.output)} for the output and "
            f"{format_size(need.scratch)} of scratch space. Free some, or write elsewhere."
        )
