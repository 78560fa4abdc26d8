"""The Batch tab: drop a file, and download it with a dialect on every row."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import gradio as gr
from markupsafe import Markup

from nadi_core.batch import Options, Summary
from nadi_core.data.columns import Columns
from nadi_core.data.writing import OUTPUT_SUFFIXES
from nadi_core.errors import NadiError
from nadi_core.limits import UPLOAD
from nadi_core.ui.batch_process import predict_apart
from nadi_core.ui.components import dropzone, panel
from nadi_core.ui.context import Context
from nadi_core.ui.explanation import reason_in
from nadi_core.ui.markup import notice, render
from nadi_core.ui.visitors import address


def build(context: Context) -> None:
    t = context.translator("batch")
    panel(render("introduction.html", t))
    hint = t("formats", megabytes=UPLOAD.bytes // 1_000_000, rows=UPLOAD.rows)
    with gr.Row(equal_height=True):
        with gr.Column(scale=3, min_width=300):
            zone = dropzone(t, hint=hint, elem_id="batch-file")
        with gr.Column(scale=2, min_width=300, elem_classes="card"):
            with gr.Row():
                formats = [(suffix[1:].upper(), suffix) for suffix in OUTPUT_SUFFIXES]
                suffix = gr.Dropdown(formats, label=t("format"), filterable=False, min_width=120)
                column = gr.Textbox(
                    label=t("text_column"), placeholder=t("found"), max_lines=1, min_width=120
                )
            adapt = gr.Checkbox(label=t("adapt"), visible=context.model.calibrated)
            again = gr.Button(t("again"), interactive=False)
    result = panel(elem_id="batch-result")
    upload = gr.State()

    def receive(event: gr.EventData, request: gr.Request) -> tuple[str, Markup, gr.Button]:
        source = context.visitor(request).receive(event, "batch-source")
        return str(source), notice(t, t("waiting"), "empty"), gr.Button(interactive=True)

    def run(
        source: str | None, suffix: str, column: str | None, adapt: bool, request: gr.Request
    ) -> Iterator[Markup]:
        if source is None or not Path(source).is_file():
            raise NadiError(t("no_file"))
        stem = Path(source).name.split(".")[0][:50]
        target = context.visitor(request).folder("batch-result") / f"{stem}-nadi{suffix}"
        columns = Columns(text=(column or "").strip() or None)
        options = Options(columns=columns, adapt=adapt, limits=UPLOAD)
        yield from _reports(context, Path(source), target, options)

    context.on(zone.upload, receive, outputs=[upload, result, again])
    settings = [upload, suffix, column, adapt]
    context.on([upload.change, again.click], run, settings, result, lane="heavy")


def _reports(context: Context, source: Path, target: Path, options: Options) -> Iterator[Markup]:
    """The progress of a run, and then its summary or why it failed."""
    t = context.translator("batch")
    yield render("batch/progress.html", t, rows=0, share=None)
    try:
        with closing(predict_apart(context.model, source, target, options)) as steps:
            for step in steps:
                if isinstance(step, Summary):
                    yield _summary(context, step, target)
                else:
                    yield render("batch/progress.html", t, rows=step[0], share=step[1])
    except NadiError as error:
        yield notice(t, str(error), "warning")


def _summary(context: Context, summary: Summary, target: Path) -> Markup:
    t = context.translator("batch")
    reasons = {answer.reason for _, answer in summary.preview if answer.reason}
    return render(
        "batch/summary.html",
        t,
        summary=summary,
        name=target.name,
        address=address(target),
        reasons={reason: reason_in(context.translator("classify"), reason) for reason in reasons},
        calibrated=context.model.calibrated,
    )
