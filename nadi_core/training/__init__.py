"""Training: from a recipe and labelled corpora to a model folder.

`runner` is the place to start. It reads a recipe (`recipes`), prepares each member's data
(`stages`, `job`), has the member trained once (`member_store`, `trainers/`, `loop/`), and joins the
members into a model (`ensembling/`).
"""
