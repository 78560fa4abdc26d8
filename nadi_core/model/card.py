"""A model's card, generated from the model itself."""

from nadi_core.model.model import Model

_LIMITS = """\
- A dialect guess is no evidence of a person's nationality, origin or whereabouts. Do not use it
  to make decisions about people.
- Most short tweets are valid in several dialects. Read the plausible set, not only the top label.
- Scores and calibration hold for text like the dev set, and are worse on other text."""


def render_card(model: Model) -> str:
    provenance = model.provenance
    members = [
        f"| {name} | {model.members[name].kind} | {weight:.2f} |"
        for name, weight in model.combiner.weights.items()
    ]
    members += [
        f"| {name} | {model.members[name].kind} | only with `--use-names` |"
        for name in model.names_members
    ]
    data = [
        f"| {corpus['name']} | {corpus['role']} | {corpus['rows']:,} | {corpus['fingerprint']} |"
        for corpus in provenance.data
    ]
    calibration = (
        "Confidence and plausible sets are calibrated on the dev set."
        if model.calibrated
        else "**Its confidence is not calibrated**: no dev set was given."
    )
    names = " Names and hashtags are set aside by default." if model.names else ""
    latin = None if model.arabizi else "- Arabic written in Latin letters is not judged."
    sections = {
        "Members": "\n".join(["| Member | Kind | Weight |", "|---|---|---|", *members])
        + f"\n\nThey are combined by their {model.combiner.rule}. {calibration}{names}",
        "Data": "\n".join(["| Corpus | Role | Rows | Fingerprint |", "|---|---|---|---|", *data])
        if data
        else "The training data is not recorded.",
        **provenance.notes,
        "Limits": "\n".join(filter(None, [_LIMITS, latin, provenance.notes.get("Limits")])),
    }
    if provenance.private:
        sections["Privacy"] = "This model holds the text of a private corpus. Do not publish it."
    body = "".join(f"\n## {heading}\n\n{text.strip()}\n" for heading, text in sections.items())
    return (
        f"# {model.name}\n\nTells which Arabic dialect a text is in. "
        f"Labels: {', '.join(model.all_labels)}.\n{body}"
    )
