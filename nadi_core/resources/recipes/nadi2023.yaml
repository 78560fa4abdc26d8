format: 1
description: NLPeople's submitted system, Table 6 of its paper. 15 models, none with context.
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
    seeds: [0, 1, 2, 3, 4]
    settings: &arabert
      model: aubmindlab/bert-large-arabertv02-twitter
      preprocessing: arabert-twitter
      max_length: 64
  # Other seeds, so that these differ from the above even where there is only one stage.
  - name: arabert-staged
    kind: encoder
    data: staged
    seeds: [5, 6, 7]
    settings: *arabert
  - name: marbert
    kind: encoder
    data: last
    seeds: [0, 1, 2, 3, 4]
    settings: &marbert
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
  - name: marbert-staged
    kind: encoder
    data: staged
    seeds: [5, 6]
    settings: *marbert
rule: probabilities
presets:
  fast: [marbert-staged]
notes:
  Terms: >-
    The authors of UBC-NLP/MARBERTv2 release it for research only, and those of
    aubmindlab/bert-large-arabertv02-twitter release it under share-alike terms.
