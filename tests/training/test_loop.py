"""The training loop, on a module small enough to check exactly."""

import json
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("accelerate", reason="needs the train extra")

from nadi_core.errors import InputError, ModelError  # noqa: E402
from nadi_core.members.transformers.device import chosen_device  # noqa: E402
from nadi_core.training.loop import checkpoints  # noqa: E402
from nadi_core.training.loop.epochs import train  # noqa: E402
from nadi_core.training.loop.examples import Examples, draw_batches  # noqa: E402
from nadi_core.training.loop.settings import LoopSettings  # noqa: E402
from nadi_core.training.loop.steps import to_device  # noqa: E402

SETTINGS = LoopSettings(epochs=3, batch_size=4, learning_rate=0.01)
POINTS = torch.randn(202, 3, generator=torch.Generator().manual_seed(0))
ROWS = Examples(POINTS.argmax(dim=1).numpy(), np.arange(202) % 7, lambda rows: [POINTS[rows]])


def run(folder, rows=ROWS, dev=ROWS, settings=SETTINGS, seed=0, dropout=0.2, **options):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 3))
    history = train(module, rows, dev, settings, folder, seed, **options)
    return module, history


def failing_at(step, error):
    """The rows, and a list that grows by one for each batch that is read."""
    calls = []

    def inputs(rows):
        calls.append(rows)
        if len(calls) == step:
            raise error
        return [POINTS[rows]]

    return replace(ROWS, inputs=inputs), calls


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The weights and the history of a run that nothing stopped."""
    module, history = run(tmp_path_factory.mktemp("whole"))
    return module[1].weight, history


def test_a_seed_repeats_and_another_differs(whole, tmp_path):
    again, other = (run(tmp_path / str(seed), seed=seed)[0][1].weight for seed in (0, 1))
    assert torch.equal(whole[0], again)
    assert not torch.equal(whole[0], other)


@pytest.mark.parametrize("step", [5, 30, 52, 130])
def test_a_stopped_run_resumes_to_the_same_weights(whole, tmp_path, monkeypatch, step):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    weights, whole_history = whole
    rows, calls = failing_at(step, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", rows)
    resumed, history = run(tmp_path / "stopped", rows)
    assert torch.equal(resumed[1].weight, weights)
    assert [line["loss"] for line in history] == [line["loss"] for line in whole_history]
    assert len(calls) <= 3 * 51 + 20


def test_a_run_that_is_asked_to_stop_goes_on_to_the_same_weights(whole, tmp_path):
    assert len(run(tmp_path / "parts", stop_after_epoch=1)[1]) == 1
    assert torch.equal(run(tmp_path / "parts")[0][1].weight, whole[0])


def test_a_checkpoint_of_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "FORMAT_VERSION", 2)
        run(tmp_path, stop_after_epoch=1)
    with pytest.raises(ModelError, match="newer nadi"):
        run(tmp_path)


def test_the_best_epoch_on_dev_is_kept(tmp_path):
    from nadi_core.analysis.metrics import macro_f1

    contrary = replace(ROWS, gold=POINTS.argmin(dim=1).numpy())
    module, history = run(tmp_path, dev=contrary, settings=replace(SETTINGS, learning_rate=0.004))
    figures = [line["dev_macro_f1"] for line in history]
    assert max(figures) > figures[-1]
    assert macro_f1(contrary.gold, module(POINTS).argmax(dim=1).numpy()) == max(figures)
    assert list(map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())) == history
    assert len(list(tmp_path.glob("epoch-*"))) == 1


def test_running_a_batch_in_pieces_changes_nothing(tmp_path):
    whole, pieces = (
        run(tmp_path / str(n), settings=replace(SETTINGS, epochs=1, accumulation=n), dropout=0)[0]
        for n in (1, 3)
    )
    torch.testing.assert_close(pieces[1].weight, whole[1].weight)


@pytest.mark.parametrize(("size", "least", "most"), [(64, 1.0, 1.05), (8, 1.6, 1.8)])
def test_batches_hold_every_row_once_and_only_large_ones_are_sorted(size, least, most):
    """The longest of 8 random lengths is about 1.7 times their mean."""
    generator = np.random.default_rng(0)
    lengths = generator.integers(3, 60, 8003)
    batches = draw_batches(lengths, size, generator)
    assert sorted(np.concatenate(batches)) == list(range(8003))
    assert least <= sum(len(rows) * lengths[rows].max() for rows in batches) / lengths.sum() < most


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        MemoryError(),
    ],
)
def test_running_out_of_memory_gives_the_next_step_and_loses_nothing(tmp_path, error):
    rows, calls = failing_at(60, error)
    with pytest.raises(ModelError, match="--set accumulation=2"):
        run(tmp_path, rows)
    _, history = run(tmp_path, rows, settings=replace(SETTINGS, accumulation=2))
    assert len(history) == 3
    assert len(calls) == 60 + 2 * 2 * 51


def test_another_failure_is_not_blamed_on_memory(tmp_path):
    with pytest.raises(RuntimeError, match="shapes"):
        run(tmp_path, failing_at(1, RuntimeError("shapes differ"))[0])


def test_a_run_that_diverges_says_so(tmp_path):
    with pytest.raises(ModelError, match="lower learning_rate"):
        run(tmp_path, replace(ROWS, inputs=lambda rows: [POINTS[rows] * torch.inf]))


def test_progress_gives_the_time_left(tmp_path, capsys):
    run(tmp_path)
    first, _, last = capsys.readouterr().err.splitlines()
    assert "epoch 1 of 3" in first
    assert first.endswith(" left")
    assert "dev macro-F1" in last


def test_nadi_device_governs_training(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    assert chosen_device().type == "mps"
    monkeypatch.setenv("NADI_DEVICE", "cuda:1")
    with pytest.raises(InputError, match="has cpu, mps, mps:0"):
        run(tmp_path)
    monkeypatch.setenv("NADI_DEVICE", "cpu")
    assert len(run(tmp_path)[1]) == 3


@pytest.mark.parametrize(("device", "waits"), [("cuda", False), ("mps", True), ("cpu", True)])
def test_only_a_copy_to_cuda_does_not_wait(device, waits):
    class Copies(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            return kwargs if function is torch.Tensor.to else function(*args, **kwargs or {})

    with Copies():
        options = to_device(POINTS, torch.device(device))
    assert options == {"non_blocking": not waits}
