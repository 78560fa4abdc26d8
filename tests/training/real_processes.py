"""Run `nadi train` in real processes, for test_processes.py.

Importing torch and transformers takes longer than the training, so it is done once, here, and each
process is forked from this one.
"""

import datetime
import gc
import json
import multiprocessing
import socket
import sys
import time
from pathlib import Path

from accelerate.commands.launch import launch_command, launch_command_parser
from torch import distributed
from transformers import AutoTokenizer, BertModel  # noqa: F401

from nadi_core.cli import main
from nadi_core.text.normalising import row_hashes
from nadi_core.training import runner
from nadi_core.training.trainers import fine_tuning, linear  # noqa: F401


def kill_at_the_first_checkpoint(words):
    start = "fork" if sys.platform == "linux" else "spawn"
    process = multiprocessing.get_context(start).Process(target=main, args=[words])
    process.start()
    while not list(Path().glob("killed.work/*/training/stage-1/latest.safetensors")):
        assert process.is_alive()
        process.join(0.01)
    process.kill()
    process.join()


def launch_two_processes(runs):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--main_process_ip=127.0.0.1", f"--main_process_port={free.getsockname()[1]}"]
    words = ["--multi_gpu", "--num_processes=2", *address, __file__, json.dumps(runs)]
    options = launch_command_parser().parse_args(words)
    # Accelerate hands these on to torchrun, which then forks, and runs the script in each process.
    options.start_method, options.run_path = "fork", True
    launch_command(options)


def in_each_process(runs):
    """Train a recipe, and then check and train another while the first process is slow to save."""
    assert main(runs["staged"]) == 0
    # This stands for the ten minutes after which NCCL gives up.
    distributed.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=0.5))
    save = runner.save_model
    runner.save_model = lambda *model, **options: (time.sleep(1), save(*model, **options))
    assert main([*runs["linear"], "--check"]) == 0
    assert main(runs["linear"]) == 0


if __name__ == "__main__":
    runs = json.loads(sys.argv[1])
    if multiprocessing.parent_process():
        in_each_process(runs)
    else:
        # This loads some compiled code, which each process would otherwise do for itself.
        row_hashes(["واش كان"])
        gc.freeze()
        kill_at_the_first_checkpoint(runs["killed"])
        if sys.platform == "linux":
            launch_two_processes(runs)
