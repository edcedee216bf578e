"""sentence-transformers' own trainer, on pairs that are drawn as dextro draws them.

python -m benchmarks.trainer MODEL LEXICON OUT STEPS BATCH RATE
"""

import sys

import numpy as np
import sentence_transformers as library
from datasets import Dataset
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

import dextro
from dextro.lexicon.terms import Terms
from dextro.steps.pairing import Pairing


def train(source, lexicon, target, steps, batch, rate):
    terms = Terms.of([dextro.Lexicon.read(lexicon)])[0]
    pairing = Pairing(terms, seed=0)
    first, second = np.hstack([pairing.draw(batch).synonyms for _ in range(steps)])
    sides = {"anchor": first, "positive": second}
    pairs = Dataset.from_dict(
        {name: terms.names.gather(at).to_list() for name, at in sides.items()}
    )
    model = library.SentenceTransformer(source, device="cpu").float()
    settings = library.SentenceTransformerTrainingArguments(
        output_dir=target,
        num_train_epochs=1,
        per_device_train_batch_size=batch,
        learning_rate=rate,
        warmup_steps=steps // 10,
        save_strategy="no",
        report_to="none",
    )
    loss = MultipleNegativesRankingLoss(model)
    library.SentenceTransformerTrainer(model, settings, pairs, loss=loss).train()
    model.save(target, create_model_card=False)


if __name__ == "__main__":
    *paths, steps, batch, rate = sys.argv[1:]
    train(*paths, int(steps), int(batch), float(rate))
