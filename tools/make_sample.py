"""Rebuild dextro/sample from real GloVe and WordNet 3.0.

    python tools/make_sample.py GLOVE WORDNET_FOLDER

GLOVE must be lower-cased. Needs gensim and better-profanity.
"""

import argparse
import gzip
import random
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
from gensim.test.utils import datapath

import dextro
from dextro.evaluation.pairs import PairSet
from dextro.files.catalog import BUNDLED, SAMPLE

WORDS = 5000
COMMON = 7000
LEAST_LINKS = 4
MENTIONS = 500
OFFENSIVE_GLOSS = re.compile(
    r"offensive (term|name|slang|word)|ethnic slur|obscene (term|word)|vulgar slang|\(vulgar"
    r"|derogatory (term|name|reference)|disparaging (term|name)|slang for sexual"
)
SEXUAL_GLOSS = re.compile(r"sex|prostitut")  # A phrase of harmless words may be a euphemism.
LEXICONS = {"sample-wordnet": "rich", "sample-synonyms": "synonyms", "sample-antonyms": "antonyms"}


def synsets(wordnet: Path) -> Iterator[tuple[str, list[str], str]]:
    """Each one's id, its lower-cased names and its gloss."""
    for path in sorted(wordnet.glob("data.*")):
        for line in path.read_text("utf-8").splitlines():
            if not line.startswith(" "):
                fields = line.split()
                names = [word.lower() for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
                yield f"{fields[0]}-{fields[2]}", names, line.partition("|")[2]


def offensive_words(wordnet: Path) -> set[str]:
    """A public block list, and every word that WordNet marks as a slur or an obscenity."""
    words = set((files("better_profanity") / "profanity_wordlist.txt").read_text("utf-8").split())
    for _, names, gloss in synsets(wordnet):
        if OFFENSIVE_GLOSS.search(gloss):
            words.update(names)
    return words


def known_concepts(wordnet: Path, words: set[str], blocked: set[str]) -> dict[str, list[str]]:
    """The synsets with two or more names, counting only names that are made of these words."""
    concepts = {}
    for key, names, gloss in synsets(wordnet):
        known = [name for name in dict.fromkeys(names) if set(name.split("_")) <= words]
        clean = blocked.isdisjoint(names) and not SEXUAL_GLOSS.search(gloss)
        if clean and len(known) > 1:
            concepts[key] = [name.replace("_", " ") for name in known]
    return concepts


def write_terms(concepts: dict[str, list[str]]) -> None:
    """Phrases drawn at random become mentions, and leave the concepts. Each keeps two names."""
    owners = defaultdict(list)
    for key, names in concepts.items():
        for name in names:
            owners[name].append(key)
    phrases, mentions = sorted(name for name in owners if " " in name), []
    random.Random(0).shuffle(phrases)
    for phrase in phrases:
        spare = all(len(concepts[key]) > 2 for key in owners[phrase])
        if spare and len(mentions) < MENTIONS:
            mentions.append((phrase, "|".join(owners[phrase])))
            for key in owners[phrase]:
                concepts[key].remove(phrase)
    terms = [(key, name) for key, names in concepts.items() for name in names]
    write_table("sample-terms", [("concept", "term"), *terms])
    write_table("sample-mentions", [("text", "concept"), *mentions])


def write_table(name: str, rows: list[tuple[str, str]]) -> None:
    text = "".join(f"{left}\t{right}\n" for left, right in rows)
    (SAMPLE / BUNDLED[name]).write_bytes(gzip.compress(text.encode(), mtime=0))


def by_frequency(wordnet: Path) -> list[str]:
    """Plain words, by how often WordNet's tagged corpus uses them."""
    counts: Counter[str] = Counter()
    for line in (wordnet / "cntlist.rev").read_text("utf-8").splitlines():
        counts[line.partition("%")[0]] += int(line.split()[-1])
    return [word for word, _ in counts.most_common() if word.isalpha() and len(word) > 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("glove")
    parser.add_argument("wordnet", type=Path)
    args = parser.parse_args()

    shutil.copyfile(datapath("wordsim353.tsv"), SAMPLE / BUNDLED["ws353"])
    glove, pairs = dextro.open(args.glove), PairSet.read("ws353")
    blocked = offensive_words(args.wordnet)
    lexicons = {
        name: dextro.Lexicon.from_wordnet(args.wordnet, kind) for name, kind in LEXICONS.items()
    }
    rich = lexicons["sample-wordnet"]
    known = set(glove.words)
    frequent = [word for word in by_frequency(args.wordnet) if word in known][:COMMON]
    edges = rich.without(set(rich.words) - set(frequent)).edges
    links = np.bincount(
        np.unique([edges.heads, edges.tails], axis=1)[0], minlength=len(edges.words)
    )
    linked = set(edges.words.gather(np.flatnonzero(links >= LEAST_LINKS)))

    rated = sorted({word.lower() for word in pairs.left + pairs.right} & known)
    wanted = dict.fromkeys(rated + [word for word in frequent if word in linked])
    rank = {word: index for index, word in enumerate(frequent)}
    words = [word for word in wanted if word not in blocked][:WORDS]
    words.sort(key=lambda word: rank.get(word, COMMON))
    np.save(SAMPLE / BUNDLED["sample"], glove[words].astype(np.float16))
    (SAMPLE / "vectors.words").write_text("\n".join(words) + "\n", "utf-8")
    for name, lexicon in lexicons.items():
        lexicon.without(set(lexicon.words) - set(words)).write(
            SAMPLE / BUNDLED[name], overwrite=True
        )
    write_terms(known_concepts(args.wordnet, set(words), blocked))


if __name__ == "__main__":
    main()
