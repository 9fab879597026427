import re
import sys

import httpx

from tests.service.harness import REPOSITORY, Command, environment


def test_the_demo_grades_the_examples_and_keeps_serving(settings):
    argv = [sys.executable, "-P", "-m", "app.cli.demo", REPOSITORY / "examples", "--port", "0"]
    with Command(argv, environment(settings.home, settings.cache)) as demo:
        url = demo.wait_for_output(r"leaderboard is at (\S+)")[1]
        verdicts = dict(re.findall(r"^  ([\w/]+)\.py +(\w+)", demo.output, re.MULTILINE))
        on_cpu = "CUDA code is compiled and not run" in demo.output
        assert verdicts.pop("cpu_tiled") == verdicts.pop("leaky_residual/cpu_one_pass") == "correct"
        assert list(verdicts.values()) == ["compiled" if on_cpu else "correct"] * 6
        assert "Not ranked" not in demo.output
        assert "examples" in httpx.get(url, trust_env=False).text
        assert demo.stop() == 0
