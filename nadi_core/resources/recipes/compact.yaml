format: 1
description: The shipped model. Four small members that train and run on a CPU.
rule: logits
members:
  # The first member that can embed gives the vectors for neighbours and maps.
  - name: linear
    kind: linear
    settings: {max_features: 360000}
  - name: unigram
    kind: cnn
    settings: {pieces: unigram, vocabulary: 20045}
  - name: bpe
    kind: cnn
    settings: {pieces: bpe, vocabulary: 7045}
  - name: bayes
    kind: bayes
presets:
  fast: [linear]
