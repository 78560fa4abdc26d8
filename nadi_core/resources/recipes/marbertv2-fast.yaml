format: 1
description: MARBERTv2 in batches that fill a GPU, with a learning rate to match.
members:
  - name: marbertv2-fast
    kind: encoder
    settings:
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
      batch_size: 64
      learning_rate: 3.0e-5
notes:
  Terms: The authors of UBC-NLP/MARBERTv2 release it for research only.
