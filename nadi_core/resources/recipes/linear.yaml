format: 1
description: One linear member, which trains in seconds on a CPU, and sets names aside.
rule: logits
members:
  - name: linear
    kind: linear
    reads: without-names
  - name: with-names
    kind: linear
    reads: with-names
