import os
import signal

import pytest
from hypothesis import settings

import phenostream  # noqa: F401  (switches ONNX Runtime's telemetry off before any test imports it)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("PHENOSTREAM_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """No test reads or writes the user's cache and ledger."""
    os.environ["PHENOSTREAM_HOME"] = str(tmp_path_factory.mktemp("home"))
