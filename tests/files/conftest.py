import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Save text or bytes under a name, and give the path."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def predict(nadi):
    """Run `nadi predict`, which must succeed, and give the rows that it prints."""

    def run(*arguments):
        status, output, errors = nadi("predict", *arguments)
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()]

    return run


@pytest.fixture
def refusal(nadi):
    """Run a command, which must fail with one line, and give that line."""

    def run(*arguments):
        status, output, errors = nadi(*arguments)
        assert (status != 0, output, errors.count("\n")) == (True, "", 1), errors
        return errors

    return run
