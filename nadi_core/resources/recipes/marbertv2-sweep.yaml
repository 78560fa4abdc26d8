format: 1
description: Ten MARBERTv2 models, of 20 to 50 epochs in batches of 8 or 16, as behind Table 5.
members:
  - {name: e20-b8, kind: encoder, data: last, seeds: [0], settings: {epochs: 20, batch_size: 8}}
  - {name: e20-b16, kind: encoder, data: last, seeds: [1], settings: {epochs: 20, batch_size: 16}}
  - {name: e25-b8, kind: encoder, data: last, seeds: [2], settings: {epochs: 25, batch_size: 8}}
  - {name: e25-b16, kind: encoder, data: last, seeds: [3], settings: {epochs: 25, batch_size: 16}}
  - {name: e30-b8, kind: encoder, data: last, seeds: [4], settings: {epochs: 30, batch_size: 8}}
  - {name: e30-b16, kind: encoder, data: last, seeds: [5], settings: {epochs: 30, batch_size: 16}}
  - {name: e40-b8, kind: encoder, data: last, seeds: [6], settings: {epochs: 40, batch_size: 8}}
  - {name: e40-b16, kind: encoder, data: last, seeds: [7], settings: {epochs: 40, batch_size: 16}}
  - {name: e50-b8, kind: encoder, data: last, seeds: [8], settings: {epochs: 50, batch_size: 8}}
  - {name: e50-b16, kind: encoder, data: last, seeds: [9], settings: {epochs: 50, batch_size: 16}}
notes:
  Terms: The authors of UBC-NLP/MARBERTv2 release it for research only.
