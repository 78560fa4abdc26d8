format: 1
description: MARBERTv2, the best single model of the NLPeople paper.
members:
  - name: marbertv2
    kind: encoder
    settings:
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
notes:
  Terms: The authors of UBC-NLP/MARBERTv2 release it for research only.
