"""The integers under which spaCy files its strings: a reserved symbol's number, or a hash."""

import numpy as np
import polars as pl

from dextro.kernels.rows import ranges

_ATTRIBUTES = """IS_ALPHA IS_ASCII IS_DIGIT IS_LOWER IS_PUNCT IS_SPACE IS_TITLE IS_UPPER LIKE_URL
LIKE_NUM LIKE_EMAIL IS_STOP IS_OOV_DEPRECATED IS_BRACKET IS_QUOTE IS_LEFT_PUNCT IS_RIGHT_PUNCT
IS_CURRENCY"""
_FIELDS_AND_TAGS = """ID ORTH LOWER NORM SHAPE PREFIX SUFFIX LENGTH CLUSTER LEMMA POS TAG DEP
ENT_IOB ENT_TYPE HEAD SENT_START SPACY PROB LANG ADJ ADP ADV AUX CONJ CCONJ DET INTJ NOUN NUM PART
PRON PROPN PUNCT SCONJ SYM VERB X EOL SPACE"""
_LABELS = """PERSON NORP FACILITY ORG GPE LOC PRODUCT EVENT WORK_OF_ART LANGUAGE LAW DATE TIME
PERCENT MONEY QUANTITY ORDINAL CARDINAL acomp advcl advmod agent amod appos attr aux auxpass cc
ccomp complm conj cop csubj csubjpass dep det dobj expl hmod hyph infmod intj iobj mark meta neg
nmod nn npadvmod nsubj nsubjpass num number oprd obj obl parataxis partmod pcomp pobj poss
possessive preconj prep prt punct quantmod relcl rcmod root xcomp acl ENT_KB_ID MORPH ENT_ID IDX
_"""
SYMBOLS = [
    "",
    *_ATTRIBUTES.split(),
    *(f"FLAG{number}" for number in range(19, 64)),
    *_FIELDS_AND_TAGS.split(),
    *(f"DEPRECATED{number:03}" for number in range(1, 277)),
    *_LABELS.split(),
]
"""By number. `strings.json` leaves them out, though some are common words, such as `number`."""

_MULTIPLIER, _SHIFT, _SEED = np.uint64(0xC6A4A7935BD1E995), np.uint64(47), np.uint64(1)
_SLICE = 1 << 16


def ids_of(words: pl.Series) -> np.ndarray:
    ids = np.empty(len(words), np.uint64)
    for start, stop in ranges(len(words), _SLICE):
        ids[start:stop] = _hashes(words[start:stop])
    reserved = words.is_in(SYMBOLS).arg_true().to_numpy()
    ids[reserved] = [SYMBOLS.index(word) for word in words.gather(reserved)]
    return ids


def _hashes(words: pl.Series) -> np.ndarray:
    """MurmurHash64A, for all words of one length at once. `murmurhash` has it only for Cython."""
    hashes, sizes = np.empty(len(words), np.uint64), words.str.len_bytes().to_numpy()
    for size in np.unique(sizes).tolist():
        places = np.flatnonzero(sizes == size)
        encoded = words.gather(places).cast(pl.Binary).to_list()
        padded = np.array(encoded, f"S{size // 8 * 8 + 8}")
        *blocks, tail = padded.view("<u8").reshape(len(places), -1).T
        state = _SEED ^ np.full(len(places), size, np.uint64) * _MULTIPLIER
        for block in blocks:
            state = (state ^ _mixed(block * _MULTIPLIER) * _MULTIPLIER) * _MULTIPLIER
        if size % 8:
            state = (state ^ tail) * _MULTIPLIER
        hashes[places] = _mixed(_mixed(state) * _MULTIPLIER)
    return hashes


def _mixed(values: np.ndarray) -> np.ndarray:
    return values ^ (values >> _SHIFT)
