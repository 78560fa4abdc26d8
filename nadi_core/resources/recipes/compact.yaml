format: 1
description: The shipped model. Small members that train and run on a CPU, and set names aside.
rule: logits
members:
  - name: linear
    kind: linear
    reads: without-names
    settings: {max_features: 250000, passes: 8}
  # The first member that can embed gives the vectors for neighbours and maps.
  - name: unigram
    kind: cnn
    reads: without-names
    settings: {pieces: unigram, vocabulary: 20045}
  - name: bpe
    kind: cnn
    # It would take a fifth of the time, and adds nothing on dev.
    counted: false
    reads: without-names
    settings: {pieces: bpe, vocabulary: 7045}
  - name: bayes
    kind: bayes
    reads: without-names
  - name: names
    kind: bayes
    reads: names
    settings: {sources: [words, spellings, grams], pooled: [], side_cap: 0, hidden: 32}
  - name: with-names
    kind: bayes
    reads: with-names
    settings: {sources: [words, grams], pooled: [], side_cap: 0, hidden: 64, epochs: 5}
presets:
  fast: [linear]
