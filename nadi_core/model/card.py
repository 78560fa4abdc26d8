"""A model's card, generated from the model itself."""

from nadi_core.model.model import Model

_LIMITS = """\
- A dialect guess is no evidence of a person's nationality, origin or whereabouts. Do not use it
  to make decisions about people.
- Most short tweets are valid in several dialects. Read the plausible set, not only the top label.
- Scores and calibration hold for text like the dev set, and are worse on other text."""


def render_card(model: Model) -> str:
    """Return the Markdown that is saved as README.md in the model's folder."""
    provenance = model.provenance
    roles = {name: f"with weight {weight:.2f}" for name, weight in model.combiner.weights.items()}
    roles |= dict.fromkeys(model.names_members, "which votes only with `--use-names`")
    members = "\n".join(
        f"- `{name}`: a member of the kind `{model.members[name].kind}`, {role}"
        for name, role in roles.items()
    )
    data = "\n".join(
        f"- {corpus['name']}: {corpus['rows']:,} {corpus['role']} rows, "
        f"with the fingerprint `{corpus['fingerprint']}`"
        for corpus in provenance.data
    )
    calibration = (
        "Confidence and plausible sets are calibrated on the dev set."
        if model.calibrated
        else "**Its confidence is not calibrated**: no dev set was given."
    )
    names = " Names and hashtags are set aside by default." if model.names else ""
    latin = None if model.arabizi else "- Arabic written in Latin letters is not judged."
    sections = {
        "Members": f"{members}\n\n"
        f"They are combined by their {model.combiner.rule}. {calibration}{names}",
        "Data": data or "The training data is not recorded.",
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
