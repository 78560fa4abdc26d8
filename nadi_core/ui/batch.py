"""The Batch tab: drop a file, and download it with a dialect on every row."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gradio as gr
from markupsafe import Markup

from nadi_core.batch import Options, Summary, predict_file
from nadi_core.data.columns import Columns
from nadi_core.data.writing import OUTPUT_SUFFIXES
from nadi_core.errors import NadiError
from nadi_core.limits import UPLOAD
from nadi_core.ui.components import dropzone, panel
from nadi_core.ui.context import Context
from nadi_core.ui.explanation import reason_in
from nadi_core.ui.markup import notice, render
from nadi_core.ui.visitors import address
from nadi_core.ui.worker import apart

_LONGEST_STEM = 50


@dataclass
class _Order:
    """One page's file. Its run ends early once it is `stopped`."""

    source: Path
    stopped: bool = False


def build(context: Context) -> None:
    t = context.translator("batch")
    panel(render("introduction.html", t))
    hint = t("formats", megabytes=UPLOAD.bytes // 1_000_000, rows=UPLOAD.rows)
    with gr.Row(equal_height=True):
        with gr.Column(scale=3, min_width=300):
            zone = dropzone(t, hint=hint, elem_id="batch-file")
        with gr.Column(scale=2, min_width=300, elem_classes="card", elem_id="batch-settings"):
            with gr.Row():
                formats = [(suffix[1:].upper(), suffix) for suffix in OUTPUT_SUFFIXES]
                suffix = gr.Dropdown(formats, label=t("format"), filterable=False, min_width=120)
                column = gr.Textbox(
                    label=t("text_column"), placeholder=t("found"), max_lines=1, min_width=120
                )
            adapt = gr.Checkbox(label=t("adapt"), visible=context.model.calibrated)
            again = gr.Button(t("again"), interactive=False, elem_id="batch-again")
    result = panel(elem_id="batch-result")
    received = gr.State()

    def stop(request: gr.Request) -> None:
        if order := context.visitor(request).kept.get("batch"):
            order.stopped = True

    def receive(event: gr.EventData, request: gr.Request) -> tuple[str, Markup, gr.Button]:
        stop(request)
        visitor = context.visitor(request)
        order = visitor.kept["batch"] = _Order(visitor.receive(event, "batch-source"))
        return str(order.source), notice(t, t("waiting"), "empty"), gr.Button(interactive=True)

    def run(suffix: str, column: str | None, adapt: bool, request: gr.Request) -> Iterator[Markup]:
        visitor = context.visitor(request)
        if "batch" not in visitor.kept:
            raise NadiError(t("no_file"))
        order = visitor.kept["batch"] = _Order(visitor.kept["batch"].source)
        stem = order.source.name.split(".")[0][:_LONGEST_STEM]
        target = visitor.folder("batch-result") / f"{stem}-nadi{suffix}"
        columns = Columns(text=(column or "").strip() or None)
        options = Options(columns=columns, adapt=adapt, limits=UPLOAD)
        yield from _reports(context, order, target, options)

    context.on(zone.upload, receive, outputs=[received, result, again])
    context.on([received.change, again.click], run, [suffix, column, adapt], result, lane="file")
    context.on(result.click, stop)


def _reports(context: Context, order: _Order, target: Path, options: Options) -> Iterator[Markup]:
    """The progress of a run, and then its summary or why there is none."""
    t = context.translator("batch")
    yield render("batch/progress.html", t, rows=0, share=None)
    work = partial(predict_file, context.model, order.source, target, options)
    try:
        with closing(apart(work)) as steps:
            for step in steps:
                if order.stopped:
                    break
                if isinstance(step, Summary):
                    yield _summary(context, step, target)
                    return
                yield render("batch/progress.html", t, rows=step.rows, share=step.share)
        yield notice(t, t("stopped"))
    except NadiError as error:
        yield notice(t, str(error).replace(str(order.source), order.source.name), "warning")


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
