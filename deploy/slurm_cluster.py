"""Run one dextro command on Dask workers that SLURM starts. All files must be on a shared disk."""

import argparse
import sys
import tempfile

from dask_jobqueue import SLURMCluster
from distributed import Client

from dextro.cli.app import run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="this node, as the workers reach it")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--queue")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="dextro fit ...")
    args = parser.parse_args()

    local = ["--host", "127.0.0.1"] if args.host == "127.0.0.1" else []
    with (
        tempfile.TemporaryDirectory(prefix=".dask-keys-", dir=".") as keys,
        SLURMCluster(
            queue=args.queue,
            cores=2,
            processes=1,
            memory="2GiB",
            walltime="02:00:00",
            security=True,  # Keys for this run alone, so that other users cannot connect.
            shared_temp_directory=keys,
            scheduler_options={"host": args.host, "dashboard_address": "127.0.0.1:0"},
            worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *local],
        ) as cluster,
        Client(cluster) as client,
    ):
        cluster.scale(jobs=args.jobs)
        client.wait_for_workers(1)  # However long the queue is.
        return run(args.command[1:])


if __name__ == "__main__":
    sys.exit(main())
