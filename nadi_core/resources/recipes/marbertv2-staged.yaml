format: 1
description: MARBERTv2 fine-tuned on each --train in turn. Give the noisiest first.
members:
  - name: marbertv2-staged
    kind: encoder
    data: staged
    settings:
      model: UBC-NLP/MARBERTv2
      preprocessing: marbert
notes:
  Terms: The authors of UBC-NLP/MARBERTv2 release it for research only.
