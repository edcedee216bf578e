"""A real scheduler with two worker processes, and a real S3 server, all on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import dask
import dask.array
import numpy as np
import pytest
import requests
import trustme
import zarr
from distributed import Client, LocalCluster
from helpers import (
    DEXTRO,
    free_port,
    listing,
    put,
    random_vectors,
    same_bits,
    start_until,
    wait_for,
)

import dextro
import dextro.api
from dextro.engine import session
from dextro.engine.execute import connect as connecting
from dextro.engine.execute.cluster import Cluster
from dextro.engine.execute.connect import connect
from dextro.engine.execute.graph import TaskGraph
from dextro.engine.execute.settings import RunSettings
from dextro.engine.execute.threads import Threads
from dextro.engine.plan.memory import Plan
from dextro.engine.recovery import lease, lock
from dextro.files.paths import locate

STEPS = "retro:2,extro:2,edge,contrast"
# A scheduler serves HTTP even with no dashboard, so that address is on loopback too.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
KEY, SECRET = "AKIAEXAMPLEKEYID", "not-a-real-secret-0123456789"


@contextmanager
def running(*arguments, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], **quiet, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def scheduler(port, *extra, **options):
    return running("dask", "scheduler", "--port", port, *LOOPBACK, *extra, **options)


def worker(address, **options):
    return running("dask", "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK, **options)


@pytest.fixture(scope="module")
def s3():
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"

    def bucket_made():
        try:
            return requests.put(f"{endpoint}/bucket", timeout=5).ok
        except requests.ConnectionError:
            return False

    with (
        running("moto.server", "-H", "127.0.0.1", "-p", port),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}
        for name, value in (settings | {"EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(f"AWS_{name}", value)
        wait_for(bucket_made)
        import s3fs

        yield s3fs.S3FileSystem(use_listings_cache=False)


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    port, elsewhere = free_port(), tmp_path_factory.mktemp("workers")
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(scheduler(port, cwd=elsewhere))
        for _ in range(2):
            stack.enter_context(worker(address, cwd=elsewhere))
        client = stack.enter_context(Client(address, set_as_default=False, timeout=90))
        client.wait_for_workers(2, timeout=90)
        yield SimpleNamespace(address=address, client=client)


@pytest.fixture(scope="module")
def expected(large, wordnet, antonyms):
    return dextro.fit(large, wordnet, STEPS, antonyms=antonyms, scheduler="threads")


def job(source, output):
    lexicons = ["-l", "sample-wordnet", "--antonyms", "sample-antonyms"]
    return ["fit", source, *lexicons, "--steps", STEPS, "-o", output]


def test_the_default_chooses_and_measures_as_it_does_locally(cluster, large, wordnet):
    here, there = (dextro.fit(large, wordnet, scheduler=one) for one in ("threads", cluster.client))
    assert same_bits(here, there) and here.summary.evidence == there.summary.evidence


@pytest.mark.parametrize("steps", ["terms", "extro"])
def test_phrases_and_added_words_give_the_local_bits(cluster, glove, large, steps):
    groups = [[f"{a} {b}", f"{a}x {c}", c, b] for a, b, c in np.reshape(glove.words[:300], (-1, 3))]
    job = partial(dextro.fit, large, dextro.Lexicon.from_groups(groups), steps, add_words=True)
    here, there = job(scheduler="threads", check=True), job(scheduler=cluster.client, check=True)
    assert same_bits(here, there) and here.summary.evidence == there.summary.evidence
    assert len(there) > 40_000


def test_a_few_tasks_that_share_a_function_start_on_different_workers(cluster):
    def process():
        time.sleep(0.05)  # Far less than a scheduler takes to move a queued task.
        return [os.getpid()]

    executor = Cluster(2, client=cluster.client)
    for _ in range(2):
        assert len(set(executor.sum("", process, [(), ()]))) == 2


def test_a_large_sum_has_the_local_order_and_few_progress_reports(cluster):
    reports, items = [], [(index,) for index in range(150)]
    executor = Cluster(2, lambda *report: reports.append(report), cluster.client)

    def uneven(index):
        return np.random.default_rng(index).lognormal(0, 5, 100)

    assert (executor.sum("Adding", uneven, items) == Threads(1).sum("", uneven, items)).all()
    assert 1 < len(reports) <= 32 and reports[-1] == ("Adding", len(reports), len(reports))


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_text_to_text_gives_the_local_bits_and_no_rows_reach_the_driver(
    cli, cluster, large, expected
):
    def sent_to_clients():
        logs = cluster.client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log))
        return sum(entry["total"] for log in logs.values() for entry in log if not entry["who"])

    dextro.convert(large, "in.txt")
    before, sent = tasks_run(cluster.client), sent_to_clients()
    assert cli(*job("in.txt", "out.txt"), "--scheduler", cluster.address).code == 0
    assert same_bits("out.txt", expected)
    assert all(count > before[name] for name, count in tasks_run(cluster.client).items())
    # Only the core and a sample of fixed size do.
    assert 0 < sent_to_clients() - sent < 0.4 * 40_000 * 300 * 4


def test_the_environment_names_the_scheduler(cluster, large, expected):
    before = tasks_run(cluster.client)
    environment = os.environ | {"DASK_SCHEDULER_ADDRESS": cluster.address}
    subprocess.run([*DEXTRO, *map(str, job(large, "out.zarr"))], env=environment, check=True)
    assert same_bits("out.zarr", expected) and tasks_run(cluster.client) != before


@dataclass(frozen=True)
class NotesItsProcess(dextro.Step):
    name = "notes"

    folder: str = ""

    def apply(self, context):
        folder = self.folder

        def note(columns):
            Path(folder, f"slab-{uuid.uuid4().hex}").write_text(str(os.getpid()))
            return columns

        return dextro.Update(core=context.core.map_columns(note))


def test_a_callers_client_is_used_and_slabs_run_on_it(
    monkeypatch, cluster, large, wordnet, antonyms, expected
):
    monkeypatch.setattr(session, "make_plan", lambda *_, **__: Plan(1, False, 64))
    with Client(cluster.address):
        fitted = dextro.fit(large, wordnet, STEPS, antonyms=antonyms, output="out.zarr")
        near = fitted.most_similar("love")
        assert fitted.verify() == []
        dextro.fit(large, wordnet, NotesItsProcess(os.getcwd()), output="noted.zarr")
    assert same_bits(fitted, expected) and near == expected.most_similar("love")
    slabs = [path.read_text() for path in Path().glob("slab-*")]
    workers = cluster.client.run(os.getpid).values()
    assert len(slabs) == 5 and set(map(int, slabs)) <= set(workers)


@pytest.mark.parametrize("name", ["x.bin.gz", "x.parquet", "x.npy"])
def test_every_kind_of_file_goes_through_the_workers(cluster, glove, name):
    dextro.convert(glove, name, scheduler=cluster.client)
    assert same_bits(dextro.convert(name, "back.zarr", scheduler=cluster.client), glove)


def test_a_workers_input_error_reads_as_a_local_one(cli, cluster):
    put("in.txt", "a 1 2\nb 3\n")
    cli("convert", "in.txt", "out.zarr", "--scheduler", cluster.address).refused("in.txt, line 2")
    assert listing() == ["in.txt"]


def test_a_worker_killed_midway_changes_no_bit(cluster, large, wordnet, antonyms, expected):
    with worker(cluster.address) as doomed:
        cluster.client.wait_for_workers(3, timeout=90)

        def kill(label, done, _total):
            if label.startswith("Writing") and done == 3:
                doomed.kill()

        options = {"scheduler": cluster.client, "progress": kill, "output": "out.vec"}
        fitted = dextro.fit(large, wordnet, STEPS, antonyms=antonyms, **options)
        assert doomed.wait(30) != 0
    assert same_bits(fitted, expected)


def test_workers_that_cannot_see_the_storage_are_named(cli, cluster):
    outcome = cli("convert", "sample", "memory://here/out.zarr", "--scheduler", cluster.address)
    outcome.refused("The worker at tcp://127.0.0.1", "cannot see memory://here")


def test_a_worker_with_another_dextro_is_named(cli, cluster, tmp_path):
    shutil.copytree(
        Path(dextro.__file__).parent, "other/dextro", ignore=shutil.ignore_patterns("sample")
    )
    Path("other/dextro/limits.py").write_text(
        Path("other/dextro/limits.py").read_text() + "# changed\n"
    )
    with worker(cluster.address, cwd=tmp_path / "other"):
        cluster.client.wait_for_workers(3, timeout=90)
        cli("convert", "sample", "out.zarr", "--scheduler", cluster.address).refused(
            "Install the same"
        )
    wait_for(lambda: len(cluster.client.nthreads()) == 2)


def test_a_late_worker_is_counted(cluster, glove):
    with ExitStack() as stack:

        def join(*_):
            stack.enter_context(worker(cluster.address))
            cluster.client.wait_for_workers(3, timeout=90)

        fitted = dextro.fit(glove, steps="whiten", scheduler=cluster.client, on_step=join)
        assert fitted.summary.workers == 3
    wait_for(lambda: len(cluster.client.nthreads()) == 2)


@pytest.mark.parametrize("fault", ["Install the same", "cannot see"])
def test_a_late_worker_is_checked(cluster, fault):
    """To a worker that has not yet run one of its tasks, a job looks the same as to a new one."""
    with connect(RunSettings(scheduler=cluster.client)) as executor:
        executor = executor.using_storage(locate("check"), [])
        if fault == "cannot see":
            shutil.rmtree("check")
        else:
            executor = replace(executor, admission=replace(executor.admission, build="other"))
        with pytest.raises(dextro.InputError, match=fault):
            executor.map("", Path.touch, [(Path("ran").absolute(),)])
    assert "ran" not in listing()


def test_an_adaptive_cluster_starts_from_no_workers(monkeypatch, glove):
    monkeypatch.setattr(connecting, "_WORKER_WAIT_SECONDS", 30)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    options["protocol"] = "tcp://"
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as adaptive:
        adaptive.adapt(minimum=0, maximum=1, interval="100ms")
        with Client(adaptive, set_as_default=False) as client:
            assert same_bits(dextro.convert(glove, "out.zarr", scheduler=client), glove)


def test_with_no_output_a_fit_runs_here_if_workers_cannot_see_it(monkeypatch, cluster, glove):
    expected = dextro.fit(glove, steps="whiten", scheduler="threads")
    private = SimpleNamespace(location=locate("memory://driver"))
    monkeypatch.setattr(dextro.api, "TemporaryFolder", lambda: private)
    fitted = dextro.fit(glove, steps="whiten", scheduler=cluster.client)
    assert same_bits(fitted, expected) and "ran here" in fitted.summary.warnings[0]


def test_no_task_outlives_a_killed_workers_job_and_a_lost_scheduler_is_named(tmp_path):
    def task(fatal):
        if fatal:
            while not (tmp_path / "started").exists():
                time.sleep(0.02)
            os._exit(1)
        (tmp_path / "started").touch()
        time.sleep(5)
        (tmp_path / "finished").touch()

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    strict = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    with scheduler(port, env=strict) as process, worker(address), worker(address):
        with Client(address, set_as_default=False, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            graph = TaskGraph()
            keys = [graph.add("part", task, fatal).key for fatal in (True, False)]
            with pytest.raises(dextro.DextroError, match="kept dying"):
                Cluster(2, client=client).execute("", graph, keys)
        assert "finished" in listing()

        def lose_the_scheduler(*_):
            process.kill(), process.wait()

        options = {"output": "out.zarr", "scheduler": address, "on_step": lose_the_scheduler}
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
            pytest.raises(dextro.DextroError, match="cluster was lost"),
        ):
            dextro.fit(random_vectors(9, 2), steps="whiten", **options)


def test_an_absent_scheduler_is_named(cli):
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        outcome = cli("convert", "sample", "out.zarr", "--scheduler", f"127.0.0.1:{free_port()}")
    outcome.refused("No Dask scheduler", code=1)


def test_dasks_tls_settings_are_honoured(glove, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("own.pem")
    prefix, address = "DASK_DISTRIBUTED__COMM__", f"tls://127.0.0.1:{port}"
    settings = {
        f"TLS__{role}__CERT": str(tmp_path / "own.pem")
        for role in ("CLIENT", "SCHEDULER", "WORKER")
    }
    settings |= {"TLS__CA_FILE": str(tmp_path / "ca.pem"), "REQUIRE_ENCRYPTION": "True"}
    secure = os.environ | {prefix + name: value for name, value in settings.items()}
    with scheduler(port, "--protocol", "tls", env=secure), worker(address, env=secure):
        subprocess.run(
            [*DEXTRO, "convert", "sample", "out.zarr", "--scheduler", address],
            env=secure,
            check=True,
        )
    assert same_bits("out.zarr", glove)


def test_a_job_on_s3_from_end_to_end(cli, s3, cluster, glove, wordnet, antonyms):
    local = dextro.fit(glove, wordnet, STEPS, antonyms=antonyms)
    dextro.convert(glove, "s3://bucket/a/in.txt")
    for output, extra in [("out.zarr", ["--scheduler", cluster.address]), ("out.bin.zst", [])]:
        command = [*job("s3://bucket/a/in.txt", f"s3://bucket/a/{output}"), "--json", *extra]
        assert [cli(*command).json["status"] for _ in range(2)] == ["written", "current"]
        assert same_bits(f"s3://bucket/a/{output}", local)
    assert (
        zarr.open_group("s3://bucket/a/out.zarr", mode="r")["vectors"][:] == local.to_numpy()
    ).all()
    assert not [name for name in s3.find("bucket/a") if "/." in name]
    assert SECRET not in json.dumps(dextro.open("s3://bucket/a/out.zarr").provenance)


def test_storage_options_reach_every_url_and_no_record(s3, monkeypatch, glove):
    options = {"key": KEY, "secret": SECRET, "endpoint_url": os.environ["AWS_ENDPOINT_URL"]}
    dextro.convert(glove, "s3://bucket/f/in.npy")
    s3.pipe("bucket/f/l.txt", b"car automobile")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    paths = [f"s3://bucket/f/{name}" for name in ("in.npy", "l.txt", "out.zarr")]
    dextro.fit(*paths[:2], output=paths[2], storage_options=options)
    opened = dextro.open(paths[2], storage_options=options)
    assert same_bits(opened, dextro.fit(glove, {"car": "automobile"}))
    assert SECRET not in json.dumps(opened.provenance)


def test_the_old_store_on_s3_stays_until_the_new_is_whole(s3, large, glove):
    target, looks = "s3://bucket/b/out.zarr", []
    dextro.convert(glove, target)

    def look(label, done, total):
        if label.startswith("Writing") and done == total:
            looks.append(same_bits(target, glove))

    assert same_bits(dextro.convert(large, target, overwrite=True, progress=look), large)
    assert looks == [True] and len(s3.find("bucket/b")) == 14


def test_locks_on_s3(cli, s3, monkeypatch, large):
    command = ["fit", large, "--steps", "whiten:4", "-o", "s3://bucket/c/out.zarr", "--json"]
    with start_until(command, "Writing") as process:
        process.kill()
    assert cli(*command).json["status"] == "resumed"

    monkeypatch.setattr(lease, "_BEAT_SECONDS", 0.1)
    target, vectors = "s3://bucket/d/out.zarr", random_vectors(5, 2)
    with lock.lock(locate(target)):
        cli("convert", "sample", target).refused("Another dextro job", code=1)
    monkeypatch.setattr(lease, "_LEASE_SECONDS", 0.5)
    s3.pipe("bucket/d/.out.zarr.dextro-lock/3", b'{"host": "another machine", "pid": 1}')
    assert same_bits(dextro.convert(vectors, target), vectors)
    assert not [name for name in s3.find("bucket/d") if "/." in name]


def test_a_frozen_holder_cannot_pass_for_a_later_one_with_its_number(s3):
    target = locate("s3://bucket/g/out.zarr")
    frozen = lock.lock(target)
    confirm_frozen = frozen.__enter__()
    s3.rm("bucket/g", recursive=True)  # As a successor does when it has finished.
    with lock.lock(target) as confirm:
        with pytest.raises(dextro.BusyError):
            confirm_frozen()
        frozen.__exit__(None, None, None)
        confirm()


def test_a_writer_that_lost_its_lease_publishes_nothing(s3):
    def usurp(*_):
        s3.pipe("bucket/e/.out.zarr.dextro-lock/2", b"{}")

    with pytest.raises(dextro.BusyError):
        dextro.fit(
            random_vectors(9, 2), steps="whiten", output="s3://bucket/e/out.zarr", on_step=usurp
        )
    assert not s3.exists("bucket/e/out.zarr/vectors/zarr.json")


@pytest.mark.parametrize(
    "arguments",
    [
        ["convert", f"s3://{KEY}:{SECRET}@bucket/absent.txt", "out.zarr"],
        ["convert", "sample", f"s3://{KEY}:{SECRET}@bucket/out.zarr"],
        ["convert", "sample", "s3://absent-bucket/out.zarr"],
        ["inspect", "s3://bucket/absent.zarr"],
    ],
)
def test_errors_on_s3_show_no_credentials(cli, s3, arguments):
    outcome = cli(*arguments, "--json")
    assert outcome.code and "dextro: " in outcome.err
    assert KEY not in outcome.out + outcome.err and SECRET not in outcome.out + outcome.err
