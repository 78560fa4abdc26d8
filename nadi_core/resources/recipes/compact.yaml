format: 1
description: The shipped model. Small members that train and run on a CPU, and set names aside.
rule: logits
members:
  # The first member that can embed gives the vectors for neighbours and maps.
  - name: linear
    kind: linear
    reads: without-names
    settings: {max_features: 300000, passes: 8}
  - name: unigram
    kind: cnn
    reads: without-names
    settings: {pieces: unigram, vocabulary: 20045}
  - name: bpe
    kind: cnn
    reads: without-names
    settings: {pieces: bpe, vocabulary: 7045}
  - name: bayes
    kind: bayes
    reads: without-names
  - name: names
    kind: bayes
    reads: names
    settings: {sources: [words, spellings, grams], pooled: [], side_cap: 0, hidden: 32}
presets:
  fast: [linear]
