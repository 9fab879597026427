"""The prompt, and the commands that show the problems."""

import subprocess
from contextlib import closing

import pytest

from common.extract import NoScript, extract_script
from problems import MATMULS, get_matmul
from problems.prompt import prompt_for
from store.problems import add_problem
from tests.databases import migrated
from tests.integrations.samples import DECOY, REFERENCE
from tests.service.harness import KERNELJUDGE
from worker.hardware.devices import find_devices


def prompt(number, size="full", **facts):
    return prompt_for(get_matmul(number), size, **{"hardware": None, "toolchain": {}} | facts)


def kerneljudge(*arguments):
    return subprocess.run([*KERNELJUDGE, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("number", "size", "line"),
    [
        (2, "full", "- `A`: contiguous float32, shape (2048, 8192)"),
        (2, "v0", "- output: float32, shape (1024, 2048)"),
        (5, "full", "- `s`: the Python float 3.14"),
        (13, "full", "- `B`: contiguous float32, shape (4096, 4096), symmetric"),
        (14, "full", "        return torch.triu(torch.matmul(A, B))"),
    ],
)
def test_it_states_the_problem(number, size, line):
    assert line in prompt(number, size).splitlines()


def test_it_names_the_machine_only_when_it_is_known():
    known = prompt(2, hardware="NVIDIA L4", toolchain={"nvcc": "13.0", "torch": "2.11.0"})
    assert "It runs on NVIDIA L4. Toolchain: nvcc 13.0, torch 2.11.0." in known
    assert "It runs on an NVIDIA GPU. The target" in prompt(2)
    assert prompt(2, device="cpu").startswith("Write a C++ kernel")


def test_an_echoed_prompt_is_never_taken_for_the_answer():
    answer = "class ModelNew:\n    def forward(self, A, B):\n        return A @ B\n"
    for problem in MATMULS:
        with pytest.raises(NoScript):
            extract_script(prompt(problem.number))
        assert extract_script(f"{prompt(problem.number)}\n```python\n{answer}```").strip() == answer.strip()


@pytest.mark.parametrize(
    ("language", "shown"), [("cuda", "__global__"), ("triton", "tl.store"), ("cpp", "cpp_sources=source")]
)
def test_a_references_prompt_in_each_language(language, shown):
    source = f'"""Use:\n```\nModel()\n```\n"""\n{REFERENCE}'
    text = prompt_for(source, hardware=None, toolchain={}, language=language)
    assert f"````python\n{source}````" in text and shown in text and "weights are secret" in text
    assert ("cuDNN" in text) == (language != "cpp")
    with pytest.raises(NoScript, match="example from the prompt"):
        extract_script(text, source)
    assert extract_script(f"{text}```python\n{DECOY}```", source) == DECOY


@pytest.mark.parametrize("problem", [get_matmul(2), REFERENCE])
def test_a_half_dtype_has_no_precision_classes(problem):
    text = prompt_for(problem, hardware=None, toolchain={}, dtype="bf16")
    assert "against torch in bfloat16" in text and "tf32" not in text


def test_the_prompt_command_takes_a_reference_or_an_added_problem(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELJUDGE_HOME", str(settings.home))
    file = tmp_path / "reference.py"
    file.write_text(REFERENCE, encoding="utf-16", newline="\r\n")
    with closing(migrated(settings)) as database, database.transaction() as session:
        add_problem(session, "level2/76", REFERENCE, title="Leaky", file_name="76_Leaky.py")
    options = ["--language", "triton", "--dtype", "fp16"]
    text = kerneljudge("prompt", "--reference", file, *options).stdout
    assert text.startswith("Write a Triton kernel") and REFERENCE in text and "cast to float16" in text
    assert kerneljudge("prompt", "level2/76", *options).stdout == text
    file.write_text(DECOY)
    assert kerneljudge("prompt", "--reference", file).returncode == 2


def test_the_prompt_command():
    done = kerneljudge("prompt", "2", "--size", "small", "--device", "cpu")
    assert f"It runs on {find_devices('cpu')[0].name}. Toolchain: python 3." in done.stdout
    assert "shape (128, 512)" in done.stdout
    refused = kerneljudge("prompt", "99")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "There is no problem 99" in refused.stderr


def test_the_problems_command():
    lines = kerneljudge("problems", "--size", "v0").stdout.splitlines()
    assert [int(line.split()[0]) for line in lines[1:]] == list(range(1, 19))
    assert "1024x4096, 4096x2048" in lines[2]
