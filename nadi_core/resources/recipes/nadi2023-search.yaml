format: 1
description: How NLPeople came to its system. A pool of 50 models, and a random search among them.
# Corpora of `nadi data add`. --train and --dev replace them.
stages:
  2020: nadi2020
  2021: nadi2021
  2023: nadi2023-train
dev: nadi2023-dev
# The paper's 2020 and 2021 data had no UAE rows. `--set early_without=[]` uses them.
early_without: [AE]
members:
  - name: arabert
    kind: encoder
    data: last
    seeds: [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    settings: &arabert
      model: aubmindlab/bert-large-arabertv02-twitter
      preprocessing: arabert-twitter
      max_length: 64
  - name: arabert-staged
    kind: encoder
    data: staged
    seeds: &other-seeds [5, 6, 7, 8, 9, 15, 16, 17, 18, 19]
    settings: *arabert
  - name: marbert
    kind: encoder
    data: last
    seeds: [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    settings: &marbert
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
  - name: marbert-staged
    kind: encoder
    data: staged
    seeds: *other-seeds
    settings: *marbert
  - name: marbert-context
    kind: context
    data: last
    seeds: [0, 1, 2, 3, 4]
    settings: *marbert
  - name: marbert-context-staged
    kind: context
    data: staged
    seeds: [5, 6, 7, 8, 9]
    settings: *marbert
rule: probabilities
search: {smallest: 2, largest: 20, trials: 10000}
notes:
  Terms: >-
    The authors of UBC-NLP/MARBERTv2 release it for research only, and those of
    aubmindlab/bert-large-arabertv02-twitter release it under share-alike terms.
