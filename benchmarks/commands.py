"""Every command beside its Python form. A group of `benchmarks.speed`."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import DEXTRO, fit, heading, python, row
from dextro.files.catalog import SAMPLE

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_ALLOWANCE = 2


class Case(NamedTuple):
    arguments: list
    call: str | None
    """The same work in Python, after `dextro.`"""
    grows: bool = False
    """Whether it is also timed at the largest size."""


class Inputs(NamedTuple):
    """One column's files, as text, so that each prints as a Python literal."""

    npy: str
    store: str
    fitted: str
    parquet: str
    lexicons: list[str]
    antonyms: str
    terms: str
    """A term list to teach."""
    catalogue: str
    mentions: str
    """Texts, with their concepts in the catalogue."""
    texts: str
    ppdb: str


def prepare(bench, name, npy, store, lexicons, *others, rules):
    fitted = bench.made(f"{name}-fitted.zarr", lambda to: fit(store, lexicons[:1], to))
    parquet = bench.made(f"{name}.parquet", lambda to: [*DEXTRO, "convert", store, to])
    ppdb = bench.synthetic("ppdb", f"ppdb-{rules}.txt", rules)
    files = map(str, (npy, store, fitted, parquet))
    return Inputs(*files, list(map(str, lexicons)), *map(str, (*others, ppdb)))


def bundled_inputs(bench):
    store = bench.made("sample.zarr", lambda to: [*DEXTRO, "convert", "sample", to])
    lexicons = ["sample-wordnet", "sample-synonyms"]
    others = "sample-antonyms", "sample-terms", "sample-terms", "sample-mentions", "sample-mentions"
    return prepare(bench, "sample", SAMPLE / "vectors.npy", store, lexicons, *others, rules=1000)


def real_inputs(bench, size):
    npy, lexicons = bench.npy(size), [bench.lexicon("rich"), bench.lexicon("synonyms")]
    names = "terms/esco-names.tsv.gz", "terms/esco-vacancies.tsv.gz", "classification/agnews.csv.gz"
    others = (
        bench.lexicon("antonyms"),
        bench.inputs / "hp.obo",
        *(bench.data / one for one in names),
    )
    rules = npy.stat().st_size // 400
    return prepare(bench, npy.stem, npy, bench.store(size), lexicons, *others, rules=rules)


def fit_cases(bench, given, out):
    store, fitted, parquet, terms = given.store, given.fitted, given.parquet, given.terms
    zarr, table, maps = (f"{out}.{suffix}" for suffix in ("zarr", "parquet", "safetensors"))
    model, first = str(bench.inputs / "wordllama"), given.lexicons[0]
    teach = [part for one in given.lexicons for part in ("-l", one)]
    teach += ["--antonyms", given.antonyms]
    taught = f"{store!r}, {given.lexicons!r}, antonyms={given.antonyms!r}"
    pairs = str(bench.data / "similarity/simverb.txt")
    return {
        "fit, WordNet": Case(["fit", store, *teach, "-o", zarr], f"fit({taught}, output={zarr!r})"),
        "fit --add-words": Case(
            ["fit", store, *teach, "--add-words", "-o", zarr],
            f"fit({taught}, add_words=True, output={zarr!r})",
        ),
        "fit, a term list": Case(
            ["fit", store, "-l", terms, "-o", zarr],
            f"fit({store!r}, {terms!r}, output={zarr!r})",
            grows=True,
        ),
        "fit, a static model": Case(
            ["fit", model, "-l", terms, "-o", out], f"fit({model!r}, {terms!r}, output={out!r})"
        ),
        "retrofit": Case(
            ["retrofit", "-i", store, "-l", first, "-o", out],
            f"retrofit({store!r}, {first!r}, {out!r})",
        ),
        "tune": Case(
            ["tune", store, *teach, "--pairs", pairs, "-o", out], f"tune({taught}, pairs={pairs!r})"
        ),
        "apply": Case(
            ["apply", fitted, store, "-o", zarr],
            f"apply({fitted!r}, {store!r}, {zarr!r})",
            grows=True,
        ),
        "apply, Parquet": Case(
            ["apply", fitted, parquet, "-o", table], f"apply({fitted!r}, {parquet!r}, {table!r})"
        ),
        "adapter": Case(["adapter", fitted, "-o", maps], f"save_adapter({fitted!r}, {maps!r})"),
    }


def reading_cases(_bench, given, out):
    npy, store, texts, mentions = given.npy, given.store, given.texts, given.mentions
    zarr, rows, links = f"{out}.zarr", f"{out}.npy", f"{out}.csv"
    words = Path(npy).with_suffix(".words").read_text("utf-8").split("\n", 20_000)
    many, opened = [word for word in words if word.isalpha()][:1000], f"open({store!r})"
    cases = {
        "convert, .npy to a store": (["convert", npy, zarr], f"convert({npy!r}, {zarr!r})"),
        "inspect, or open and look up": (["inspect", store], f"{opened}['love']"),
        "inspect --verify": (["inspect", store, "--verify"], f"{opened}.verify()"),
        "neighbors, 1 word": (["neighbors", store, "love"], f"{opened}.most_similar('love')"),
        "neighbors, 1,000 words": (["neighbors", store, *many], f"{opened}.neighbors({many!r})"),
        "embed": (["embed", store, texts, "-o", rows], f"embed({store!r}, {texts!r}, {rows!r})"),
        "link": (
            ["link", store, mentions, "-l", given.catalogue, "-o", links],
            f"link({store!r}, {mentions!r}, {given.catalogue!r}, {links!r})",
        ),
    }
    return {name: Case(*case, grows=True) for name, case in cases.items()}


def scoring_cases(bench, given, out):
    store, both, mentions = given.store, [given.store, given.fitted], given.mentions
    pairs = sorted(map(str, bench.data.glob("similarity/*.txt")))
    names = "texts/stsb-dev.csv", "texts/cranfield", "classification/agnews.csv.gz"
    sentences, search, labelled = (str(bench.data / name) for name in names)
    briefly = ["--mode", "frozen", "--seeds", 1, "--epochs", 1, "--no-baseline"]
    keywords = "modes=['frozen'], seeds=1, epochs=1, baseline=False"
    return {
        "evaluate, word pairs": Case(
            ["evaluate", store, "--pairs", *pairs], f"evaluate({store!r}, {pairs!r})", grows=True
        ),
        "evaluate, sentences": Case(
            ["evaluate", store, "--pairs", sentences], f"evaluate({store!r}, {sentences!r})"
        ),
        "evaluate, search": Case(
            ["evaluate", store, "--search", search], f"evaluate({store!r}, search={search!r})"
        ),
        "evaluate, mentions": Case(
            ["evaluate", store, "-l", given.catalogue, "--mentions", mentions],
            f"evaluate({store!r}, mentions={mentions!r}, lexicon={given.catalogue!r})",
        ),
        "report": Case(
            ["report", *both, "--words", "love", "happy", "--pairs", *pairs, "-o", out],
            f"write_report({both!r}, {out!r}, words=['love', 'happy'], pairs={pairs!r})",
        ),
        "classify, one epoch": Case(
            ["classify", store, "--data", labelled, *briefly],
            f"classify({store!r}, {labelled!r}, {keywords})",
        ),
    }


def lexicon_cases(_bench, given, out):
    store, terms, first, table = given.store, given.terms, given.lexicons[0], f"{out}.parquet"
    return {
        "inspect, a lexicon": Case(["inspect", terms], f"Lexicon.read({terms!r})"),
        "lexicon convert": Case(
            ["lexicon", "convert", first, table], f"Lexicon.read({first!r}).write({table!r})"
        ),
        "lexicon unmatched": Case(
            ["lexicon", "unmatched", store, "-l", first],
            f"Lexicon.read({first!r}).unused(dextro.open({store!r}))",
        ),
        "lexicon neighbors": Case(
            ["lexicon", "neighbors", store, "-o", out],
            f"open({store!r}).neighbor_lexicon().write({out!r})",
        ),
        "lexicon ppdb": Case(
            ["lexicon", "ppdb", given.ppdb, "-o", out],
            f"Lexicon.from_ppdb({given.ppdb!r}).write({out!r})",
        ),
    }


def fixed_cases(bench, out):
    pipeline = str(next((bench.inputs / "spacy").rglob("key2row")).parents[1])
    lexicon, links = str(bench.lexicon("rich")), f"{out}.csv"
    small = SENTENCE_MODEL, "sample-mentions", "sample-terms"
    return {
        "fit, spaCy's en_core_web_lg": Case(
            ["fit", pipeline, "-l", lexicon, "-o", out],
            f"fit({pipeline!r}, {lexicon!r}, output={out!r})",
        ),
        "fit, MiniLM on the sample's terms": Case(
            ["fit", SENTENCE_MODEL, "-l", "sample-terms", "-o", out],
            f"fit({SENTENCE_MODEL!r}, 'sample-terms', output={out!r})",
        ),
        "link, MiniLM on the sample's mentions": Case(
            ["link", *small[:2], "-l", small[2], "-o", links], f"link(*{small!r}, {links!r})"
        ),
        "--help": Case(["--help"], None),
        "demo": Case(["demo"], None),
        "lexicon wordnet": Case(
            ["lexicon", "wordnet", bench.wordnet, "-o", out],
            f"Lexicon.from_wordnet({bench.wordnet!r}).write({out!r})",
        ),
    }


def cell(bench, label, case, given=()):
    """The seconds on the command line and from Python, and the higher peak."""
    with bench.attempt(label):
        forms = {"cli": [*DEXTRO, *case.arguments]}
        if case.call:
            forms["api"] = python(f"dextro.{case.call}")
        read = [path for path in given[:4] if path in case.arguments]
        found = bench.compare(forms, read, _ALLOWANCE).values()
        seconds = " / ".join(f"{one.seconds:.2f}" for one in found)
        return f"{seconds} s, {max(one.mib for one in found):,.0f} MiB"
    return "failed"


def commands(bench):
    (small, large), out = bench.sizes, str(bench.out / "o")
    columns = {"sample": bundled_inputs(bench), small: real_inputs(bench, small)}
    columns[large] = columns[small]._replace(
        npy=str(bench.npy(large)), store=str(bench.store(large))
    )
    titles = "sample: CLI / Python", f"{small}: CLI / Python", f"{large}: CLI"
    heading("Commands", "Command", *titles)
    for kind in (fit_cases, reading_cases, scoring_cases, lexicon_cases):
        cases = {size: kind(bench, given, out) for size, given in columns.items()}
        for name in cases[small]:
            timed = {size: found[name] for size, found in cases.items()}
            timed[large] = timed[large]._replace(call=None) if timed[large].grows else None
            cells = (
                cell(bench, f"{name} at {size}", case, columns[size]) if case else "-"
                for size, case in timed.items()
            )
            row(name, *cells)
    heading("Commands with one input", "Command", "CLI / Python")
    for name, case in fixed_cases(bench, out).items():
        row(name, cell(bench, name, case))
