"""nDCG@10 of a search by cosine, with the corpus read once, a batch at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dextro.budget import Budget
from dextro.errors import InputError
from dextro.evaluation.beir import Record, SearchSet, records, repeated_id
from dextro.evaluation.inputs import text_size
from dextro.evaluation.scores import Measured, Score, SearchCounts, resampled_means
from dextro.kernels.nearest import Nearest, Queries, improve
from dextro.kernels.rows import nonzero_rows, normalize
from dextro.progress import Progress
from dextro.text.pooling import BATCH_BYTES, BATCH_TEXTS, working_bytes
from dextro.units import MIB
from dextro.vectors import Vectors
from dextro.vocabulary import find_rows, repeated_rows

_TOP = 10
_PER_DOCUMENT = 100  # Its id and its line, and their hashes while repeats are looked for.
_SCORING = 24 * MIB
_DISCOUNTS = 1 / np.log2(np.arange(_TOP) + 2)


def score_search(
    task: SearchSet,
    embeddings: Sequence[Vectors],
    bootstrap: int,
    seed: int,
    progress: Progress,
    budget: Budget,
) -> Measured:
    """Every judged query counts, so one that an embedding cannot read scores 0 for it."""
    budget.require(f"searching {task.name}", _working_bytes(task, embeddings))
    rankings = [_Ranking(one, task) for one in embeddings]
    ids = _rank_corpus(task, rankings, progress)
    relevant = pl.Series(sorted(set().union(*task.grades.values())))
    absent = int((find_rows(ids, relevant, exact=True) < 0).sum())
    if absent == len(relevant):
        raise InputError(
            f"{task.corpus} has none of the relevant documents, such as {relevant[0]!r}. "
            "Check that its _id values are those of the corpus-id column in qrels."
        )
    by_query = np.array([_ndcg(task, one.best.rows, ids) for one in rankings])
    count = len(task.queries)
    scores = [
        Score(
            float(values.mean()),
            pairs=count,
            total=count,
            known=int(nonzero_rows(one.queries).sum()),
            search=SearchCounts(len(ids), one.known_documents, absent),
        )
        for one, values in zip(rankings, by_query, strict=True)
    ]
    return Measured(scores, resampled_means(by_query, bootstrap, seed))


def _working_bytes(task: SearchSet, embeddings: Sequence[Vectors]) -> int:
    corpus, shapes = text_size(task.corpus), [one.shape for one in embeddings]
    asked = len(task.queries), sum(map(len, task.queries.values()))
    size = min(corpus.bytes, BATCH_BYTES)
    count = min(BATCH_TEXTS, corpus.lines * size // corpus.bytes + 1)
    embedding = max(
        working_bytes(*texts, shape) for texts in (asked, (count, size)) for shape in shapes
    )
    queries = len(task.queries) * sum(4 * dims + 12 * _TOP for _, dims in shapes)
    return _PER_DOCUMENT * corpus.lines + queries + 4 * size + embedding + _SCORING


class _Ranking:
    """One embedding's best documents so far, for each query."""

    def __init__(self, vectors: Vectors, task: SearchSet) -> None:
        self.vectors = vectors
        self.queries = normalize(vectors.embed_for_search(task.queries.values(), "query"))
        if not self.queries.any():
            raise InputError(
                f"{task.name}: {vectors.name} knows no word of any query. "
                "Check the language and the file."
            )
        self.best = Nearest.none(len(self.queries), _TOP)
        self.known_documents = 0

    def add(self, texts: pl.Series, first_row: int, barred_rows: np.ndarray) -> None:
        documents = normalize(self.vectors.embed_for_search(texts, "document"))
        self.known_documents += int(nonzero_rows(documents).sum())
        improve(self.best, Queries(self.queries, barred_rows, _TOP), documents, first_row)


def _rank_corpus(task: SearchSet, rankings: list[_Ranking], progress: Progress) -> pl.Series:
    """Show every document to every ranking, and return the documents' ids in order."""
    # BEIR keeps a query from finding the document with its own id: in ArguAna and Quora, that is
    # the query itself. If it is judged relevant, though, the two only happen to share a number.
    query_ids = pl.Series(list(task.grades))
    may_find_own = np.array([query in own for query, own in task.grades.items()])
    seen, count, label = [], 0, f"Searching {task.name}"
    for batch in _batches(task):
        own = find_rows(batch["id"], query_ids, exact=True)
        barred_rows = np.where((own < 0) | may_find_own, -1, own + count)
        for ranking in rankings:
            ranking.add(batch["text"], count, barred_rows)
        seen.append(batch.drop("text"))
        count += len(batch)
        progress(label, count, 0)
    if not seen:
        raise InputError(f"{task.corpus} holds no documents. Write one on each line.")
    progress(label, count, count)
    documents = pl.concat(seen)
    if len(repeats := repeated_rows(documents["id"])):
        raise repeated_id(task.corpus, *documents.row(int(repeats[0])))
    return documents["id"]


def _batches(task: SearchSet) -> Iterator[pl.DataFrame]:
    def frame(batch: list[Record]) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(Record._fields, zip(*batch, strict=True), strict=True)))

    batch: list[Record] = []
    size = 0
    for record in records(task.corpus):
        batch.append(record)
        size += len(record.text.encode())
        if size >= BATCH_BYTES or len(batch) == BATCH_TEXTS:
            yield frame(batch)
            batch, size = [], 0
    if batch:
        yield frame(batch)


def _ndcg(task: SearchSet, best_rows: np.ndarray, ids: pl.Series) -> list[float]:
    """For each query. As in trec_eval, which BEIR uses, a document's gain is its grade."""

    def discounted(gains: list[float]) -> float:
        return float(np.dot(gains, _DISCOUNTS[: len(gains)]))

    values = []
    for grades, rows in zip(task.grades.values(), best_rows, strict=True):
        found = [grades.get(id, 0.0) for id in ids.gather(rows[rows >= 0])]
        ideal = sorted(grades.values(), reverse=True)[:_TOP]
        values.append(discounted(found) / discounted(ideal) if ideal else 0.0)
    return values
