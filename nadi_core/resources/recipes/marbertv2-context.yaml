format: 1
description: MARBERTv2 reading the ten nearest training tweets. The model holds those tweets.
members:
  - name: marbertv2-context
    kind: context
    settings:
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
      k: 10
notes:
  Terms: The authors of UBC-NLP/MARBERTv2 release it for research only.
