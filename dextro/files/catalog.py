"""Public data by name: downloaded once, checked, and kept in a cache folder."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from dextro.errors import DextroError, InputError, TransferError
from dextro.files.download import download, download_checked
from dextro.files.location import Location
from dextro.files.options import StorageOptions
from dextro.files.paths import PathLike, locate
from dextro.files.streams import Source
from dextro.files.temporary import process_folder
from dextro.progress import Progress, silent

SAMPLE = Path(__file__).parents[1] / "sample"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@dataclass(frozen=True)
class Entry:
    url: str
    checksum: str
    member: str | None = None
    copies: tuple[tuple[str, str], ...] = ()
    """Other addresses, each with its own checksum: a copy may have been packed again."""


_GLOVE = "https://nlp.stanford.edu/data"
_GLOVE_FILES = "https://downloads.cs.stanford.edu/nlp/data"
_GLOVE_6B_COPY = (
    "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip",
    "sha256:6471382cdd837544bf3ac72497a38715e845897d265b2b424b4761832009c837",
)


def _glove(
    path: str, sha256: str, dims: tuple[int, ...] = (), copies: tuple[tuple[str, str], ...] = ()
) -> dict[str, Entry]:
    name, checksum = path.rpartition("/")[2], f"sha256:{sha256}"
    copies = ((f"{_GLOVE_FILES}/{path}.zip", checksum), *copies)
    members = {name: None} | {f"{name}.{d}d": f"{name}.{d}d.txt" for d in dims}
    url = f"{_GLOVE}/{path}.zip"
    return {key: Entry(url, checksum, member, copies) for key, member in members.items()}


def _fasttext(name: str, sha256: str) -> dict[str, Entry]:
    url = f"https://dl.fbaipublicfiles.com/fasttext/vectors-english/{name}.vec.zip"
    return dict.fromkeys([name, f"{name}.vec"], Entry(url, f"sha256:{sha256}"))


CATALOG: dict[str, Entry] = {
    **_glove(
        "glove.6B",
        "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
        (50, 100, 200, 300),
        (_GLOVE_6B_COPY,),
    ),
    **_glove("glove.42B.300d", "03d5d7fa28e58762ace4b85fb71fe86a345ef0b5ff39f5390c14869da0fc1970"),
    **_glove("glove.840B.300d", "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f"),
    **_glove(
        "glove.twitter.27B",
        "792af52f795d1a32c9842a3240f5f3fe5e941a8ff6df5eb0f9d668092ebc019c",
        (25, 50, 100, 200),
    ),
    **_glove(
        "wordvecs/glove.2024.wikigiga.50d",
        "afa5e258ee38272db6394547c4b075ecbb7b2164e98542c8d1237b6029b35a65",
    ),
    **_glove(
        "wordvecs/glove.2024.wikigiga.100d",
        "74adc1abefd41fe686fae7d92f37be7bdb93e3cf9e46ce0c93bdd5d982cc76e2",
    ),
    **_fasttext(
        "wiki-news-300d-1M", "bdeb85f44892c505953e3654183e9cb0d792ee51be0992460593e27198d746f8"
    ),
    **_fasttext(
        "crawl-300d-2M", "5bfffffbabdab299d4c9165c47275e8f982807a6eaca37ee1f71d3a79ddb544d"
    ),
    "wordnet": Entry(
        "https://wordnetcode.princeton.edu/3.0/WordNet-3.0.tar.gz",
        "sha256:640db279c949a88f61f851dd54ebbb22d003f8b90b85267042ef85a3781d3a52",
    ),
    "men": Entry(
        "https://staff.fnwi.uva.nl/e.bruni/resources/MEN.tar.gz",
        "sha1:3c4af1b7009c1ad75e03562f7f7bc5f51ff3a31a",
        "MEN_dataset_lemma_form_full",
    ),
    "simlex": Entry(
        "https://fh295.github.io/SimLex-999.zip",
        "sha256:30f40eb18f41b08b65dfbc328f473e8b69ba444b1c9d053c1adde2324fc76315",
        "SimLex-999.txt",
    ),
    "simverb": Entry(
        "https://aclanthology.org/attachments/D16-1235.Attachment.zip",
        "sha256:65ffdb000166c8c3e422416c17afaf5e528c2396baa3e9ec7535713cc00a86e7",
        "SimVerb-3500.txt",
    ),
    "rw": Entry(
        "http://www-nlp.stanford.edu/~lmthang/morphoNLM/rw.zip",
        "sha1:bf9c5959a0a2d7ed8e51d91433ac5ebf366d4fb9",
        "rw.txt",
    ),
    "mturk287": Entry(
        "http://www.kiraradinsky.com/files/Mtruk.csv",
        "sha1:14959899c092148abba21401950d6957c787434c",
    ),
}

BUNDLED = {
    "sample": "vectors.npy",
    "sample-wordnet": "wordnet.txt.gz",
    "sample-synonyms": "synonyms.txt.gz",
    "sample-antonyms": "antonyms.txt.gz",
    "sample-terms": "terms.tsv.gz",
    "sample-mentions": "mentions.tsv.gz",
    "ws353": "ws353.tsv",
}

WORDNET_NAMES = {"wordnet": "full"} | {
    f"wordnet-{kind}": kind for kind in ("synonyms", "all", "rich", "antonyms", "full")
}


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("DEXTRO_CACHE") or user_cache_path("dextro")).expanduser().absolute()


def is_known(name: str) -> bool:
    return name in CATALOG or name in BUNDLED or name in WORDNET_NAMES


def is_name(path: object) -> TypeGuard[str]:
    """Whether this is a data set's name. A file of the same name comes first."""
    return isinstance(path, str) and is_known(path) and not os.path.isfile(path)


def find(
    path: PathLike,
    member: str | None = None,
    progress: Progress = silent,
    storage_options: StorageOptions | None = None,
) -> Source:
    """The file that a path, a URL or a data set's name stands for."""
    if is_name(path) and path in BUNDLED:
        return Source(locate(SAMPLE / BUNDLED[path]))
    if is_name(path) and path in CATALOG:
        entry = CATALOG[path]
        return Source(_fetch(entry, progress), member or entry.member)
    return Source(locate(path, storage_options), member)


def find_local(
    path: PathLike,
    member: str | None = None,
    progress: Progress = silent,
    storage_options: StorageOptions | None = None,
) -> Source:
    """As `find`, for a small file that is read several times: a web address is fetched once."""
    source = find(path, member, progress, storage_options)
    if source.location.on_the_web:
        copy = process_folder() / source.location.name
        download(source.location.url, copy, progress=progress)
        return Source(copy, member)
    return source


def _fetch(entry: Entry, progress: Progress) -> Location:
    target = locate(cache_folder() / entry.url.rpartition("/")[2])
    if not target.exists():
        with _own_folder(target, progress) as folder:
            if not target.exists():  # The job that held the lock may have fetched it.
                _try_each_address(entry, folder / target.name, progress)
                (folder / target.name).move(target)
    return target


def _try_each_address(entry: Entry, target: Location, progress: Progress) -> None:
    known = [(entry.url, entry.checksum), *entry.copies]
    addresses = {url: [checksum] for url, checksum in known}
    if mirror := os.environ.get("DEXTRO_MIRROR", "").rstrip("/"):
        addresses = {f"{mirror}/{target.name}": list(dict.fromkeys(one for _, one in known))}
    faults = []
    for url, checksums in addresses.items():
        try:
            return download_checked(url, target, checksums, progress)
        except DextroError as error:
            faults.append(str(error))
    raise TransferError(
        f"{' '.join(faults)} Run the same command again to go on, or fetch {entry.url} "
        f"({entry.checksum}) by hand and save it as {cache_folder() / target.name}"
    )


@contextmanager
def _own_folder(target: Location, progress: Progress) -> Iterator[Location]:
    """Where no other job is fetching the same file: the cache itself, if its disk has locks."""
    import filelock

    cache = target.path.parent
    with ExitStack() as stack:
        lock, folder = filelock.FileLock(str(cache / f".{target.name}.lock")), str(cache)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            stack.enter_context(lock.acquire(timeout=0))
        except filelock.Timeout:
            progress(f"Waiting for another job to download {target.name}", 0, 0)
            stack.enter_context(lock)
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise InputError(
                    f"Cannot write in {cache}: {error.strerror}. Set DEXTRO_CACHE to another place."
                ) from None
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=cache))
        yield locate(folder)
