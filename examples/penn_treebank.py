"""Train DARTS's recurrent cell on the Penn Treebank, scaled down to a few CPU minutes.

Needs the torch extra and the text: naslib data fetch ptb
Usage: python examples/penn_treebank.py [TRAINING_TOKENS]
"""

import sys
import time

import naslib_core as nas

DARTS_V2 = (
    "Genotype(recurrent=[('sigmoid', 0), ('relu', 1), ('relu', 1), ('identity', 1), ('tanh', 2), "
    "('sigmoid', 5), ('tanh', 3), ('relu', 5)], concat=range(1, 9))"
)

# DARTS trains at width 850 for thousands of epochs. One pass of a narrow network hardly overfits,
# so the dropouts are light. The rate, the clipping and the penalties are DARTS's.
benchmark = nas.get_benchmark(
    "darts/ptb",
    width=64,
    epochs=1,
    batch_size=32,
    dropout=0.1,
    input_dropout=0.1,
    hidden_dropout=0.05,
    embedding_dropout=0,
    word_dropout=0,
    train_examples=int(sys.argv[1]) if len(sys.argv) > 1 else None,
)
score = benchmark.score(benchmark.space.parse(DARTS_V2), seed=1)
print(f"perplexity: {score.valid:.1f} on validation, {score.test:.1f} on test (unigram: 639.3)")
print(f"in {time.process_time() / 60:.1f} CPU minutes")
