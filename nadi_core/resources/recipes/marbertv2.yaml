format: 1
description: MARBERTv2, the best single model of the NLPeople paper.
members:
  - name: marbertv2
    kind: encoder
    settings:
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
notes:
  Terms: Fine-tuned from UBC-NLP/MARBERTv2, which its authors release for research only.
