import pytest

import pod_logic as pod


@pytest.fixture
def check(tmp_path):
    """Checks a text as a file of its own."""

    def run(text, **options):
        path = tmp_path / "checked.oomdp"
        path.write_text(text, encoding="utf-8")
        return pod.check(path, **options)

    return run
