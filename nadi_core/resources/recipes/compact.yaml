format: 1
description: The shipped model. A word table that trains and runs on a CPU, and three second opinions.
rule: logits
members:
  - name: table
    kind: table
  # The app shows these members' votes. They are not counted, so a file never waits for them.
  - name: linear
    kind: linear
    counted: false
    reads: without-names
    settings: {max_features: 60000, passes: 5}
  # This one also gives the vectors for neighbours and maps.
  - name: unigram
    kind: cnn
    counted: false
    reads: without-names
    settings: {pieces: unigram, vocabulary: 20045}
  - name: bpe
    kind: cnn
    counted: false
    reads: without-names
    settings: {pieces: bpe, vocabulary: 7045}
presets:
  fast: [table]
  # The table is made from naive Bayes counts.
  bayes: [table]
