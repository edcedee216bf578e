"""A job from start to end. docs/architecture.md follows one through it."""

from dataclasses import replace

from dextro.engine.execute.settings import RunSettings
from dextro.engine.job import Job
from dextro.engine.session import open_session
from dextro.engine.stages.check import check, report_current
from dextro.engine.stages.fit import apply_maps, fit
from dextro.engine.stages.load import load
from dextro.engine.stages.prepare import prepare
from dextro.engine.stages.publish import publish
from dextro.engine.stages.stream import stream
from dextro.engine.summary import Summary


def run(job: Job, settings: RunSettings) -> Summary:
    job.refuse_mistakes()
    with open_session(job, settings) as session:
        with session.timing("check"):
            checked = check(session)
        if checked.current:
            return report_current(session)
        if checked.streams:
            with session.timing("write"):
                stream(session, checked)
            return session.summary
        with session.timing("read"):
            source, checkpoints = load(session, checked)
            contents = prepare(session, source, checkpoints) if job.steps else source
            job.output.check(contents)
            words = job.output.words_to_write(contents.words)  # Refuses bad ones before the fit.
        with session.timing("fit"):
            if job.steps:
                result = fit(session, contents, checkpoints)
            else:
                result = apply_maps(session, contents) if job.applies else contents
        if job.judge and not job.output.judged_aside(checkpoints.staging):
            with session.timing("score"):
                session.summary.scores = job.judge(source, result, session.summary.evidence)
        with session.timing("write"):
            publish(session, checked, source, replace(result, words=words), checkpoints.staging)
        return session.summary
