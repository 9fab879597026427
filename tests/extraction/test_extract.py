import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.extract_scale import HOSTILE
from common.extract import NoScript, extract_script
from common.extract.prompt_example import EXAMPLE_SCRIPTS
from problems import get_matmul
from problems.prompt import prompt_for
from tests.extraction.samples import ADDITION, DRAFT, KERNEL, MODEL, SCRIPT, fenced

PROMPT = prompt_for(get_matmul(2), "full", hardware="NVIDIA H100", toolchain={})
ANSWER = fenced(SCRIPT)

RESPONSES = {
    "bare script": SCRIPT,
    "one block": ANSWER,
    "prose around": f"Here it is.\n\n{ANSWER}\nIt uses tiles, and it's fast.",
    "prose that was cut": f"{ANSWER}\nThe kernel works by",
    "checks after": f"{ANSWER}\nLet me verify the shapes:\n- A is M by K\n- so is the output",
    "doubts that are settled": f"Hmm.\n{ANSWER}\nWait, is K even? It is.",
    "doubts before, a list after": f"Wait, no.\n{ANSWER}\n1. It uses tiles",
    "reasons after": f"{ANSWER}<reasoning>It uses tiles.</reasoning>",
    "twenty drafts": f"Let's try.\n{fenced(DRAFT)}" * 20 + ANSWER,
    "think tags": f"<think>\n{fenced(DRAFT)}</think>\n{ANSWER}",
    "lone closing tag": f"Hmm.\n{fenced(DRAFT)}Wait, no.\n</think>\n{ANSWER}",
    "fence beside the tag": f"Hmm.</think>{ANSWER}",
    "bare code after the tag": f"Hmm.\n{fenced(DRAFT)}</think>\n\n{SCRIPT}",
    "answer tags": f"<think>a</think><answer>\n{SCRIPT}</answer>",
    "unclosed draft in the reasoning": f"<think>\n```python\n{DRAFT[:120]}\n</think>\n{ANSWER}",
    "abandoned draft": f"```python\n{DRAFT[:120]}\nNo, start again.\n{ANSWER}",
    "stray fence before": f"a prompt's end\n```\nSo:\n{ANSWER}",
    "stray fence after": f"{ANSWER}```\n",
    "unclosed": f"Here:\n```python\n{SCRIPT}",
    "unclosed, then prose": f"Here:\n```python\n{SCRIPT}\nThis kernel doesn't use tiles.\n",
    "only the closing fence": f"{SCRIPT}```\nThat is all.",
    "no fences": f"Here is the code.\n\n{SCRIPT}\nThis should be fast.",
    "no language": fenced(SCRIPT, ""),
    "other spelling": fenced(SCRIPT, " Python title=x.py"),
    "wrong language": fenced(SCRIPT, "cuda"),
    "tildes": f"~~~py\n{SCRIPT}~~~",
    "longer fence": f"````python\n{SCRIPT}````",
    "fence ends a sentence": f"The code: {ANSWER}",
    "fence ends the code's line": f"```python\n{SCRIPT.rstrip()}```\nDone.",
    "in a list": f"1. The script\n{textwrap.indent(ANSWER, '   ')}2. Run it.",
    "windows": "\ufeff" + f"Here:\n{ANSWER}".replace("\n", "\r\n"),
    "usage after": ANSWER + fenced("model = ModelNew()\n") + fenced("python run.py\n", "bash"),
    "usage that was cut": ANSWER + "Use it so:\n```python\nmodel = ModelNew()\nprint(mod",
    "sketch after": ANSWER + "In short:\n" + fenced("class ModelNew(nn.Module):\n    ...\n"),
    "C++ first": fenced("__global__ void k() {}\n", "cpp") + ANSWER,
    "kernel, then class": f"The kernel:\n{fenced(KERNEL)}The class:\n{fenced(MODEL)}",
    "class, then kernel": f"The class:\n{fenced(MODEL)}The kernel:\n{fenced(KERNEL)}",
    "the later of two kernels": fenced(KERNEL.replace("final", "draft")) + fenced(KERNEL) + fenced(MODEL),
    "our prompt first": PROMPT + ANSWER,
    "our example repeated": ANSWER + "It follows the example:\n" + fenced(EXAMPLE_SCRIPTS["cuda"]),
    "KernelBench's example repeated": ANSWER + fenced(ADDITION),
}

REFUSED = {
    "empty": (" \n", "empty"),
    "binary": ("a\0b", "binary"),
    "prose": ("I can't write that.", "No script"),
    "no class": (KERNEL, "no class named ModelNew"),
    "no class in a block": (fenced(KERNEL), "no class named ModelNew"),
    "class in a string": (f'x = """\n{MODEL}"""\n', "no class named ModelNew"),
    "open think": (f"<think>\n{fenced(DRAFT)}That looks right.", "cut off in its reasoning"),
    "second thoughts": (f"So:\n{fenced(DRAFT)}\nWait, the index is", "cut off in its reasoning"),
    "nothing after think": (f"{fenced(DRAFT)}</think>\n", "cut off in its reasoning"),
    "prose after think": (f"{fenced(DRAFT)}</think>\nHere is the", "after the reasoning"),
    "cut in the kernel": (f"{fenced(DRAFT)}Better:\n```python\n{SCRIPT[:130]}", "middle of its code"),
    "cut at the fence": (f"{fenced(DRAFT)}Better:\n```python", "middle of its code"),
    "cut before the class": (f"{fenced(DRAFT)}```python\n{KERNEL}", "middle of its code"),
    "cut before the kernel": (f"```python\nimport torch\n{MODEL}", "middle of its code"),
    "cut in a word": (f"```python\n{SCRIPT}\nde", "middle of its code"),
    "cut before any code": ("First, the tiles must", "cut off"),
    "our prompt alone": (PROMPT, "example from the prompt"),
    "KernelBench's example": (fenced(ADDITION, ""), "example from the prompt"),
    "KernelBench's other examples": (
        f"Here are examples showing how to embed:\n{fenced(DRAFT)}You are given the following architecture:",
        "No script",
    ),
}


@pytest.mark.parametrize("response", RESPONSES.values(), ids=RESPONSES)
def test_the_final_answer_is_found(response):
    assert extract_script(response) == SCRIPT


@pytest.mark.parametrize(("response", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_response_without_an_answer_says_why(response, cause):
    with pytest.raises(NoScript, match=cause):
        extract_script(response)


def test_real_responses_give_their_last_block(responses):
    files = list(responses.glob("*.txt"))
    assert len(files) == 5
    for file in files:
        text = file.read_text()
        assert extract_script(text) == re.findall(r"```python\n(.*?)```", text, re.DOTALL)[-1]


def test_real_responses_that_are_cut_never_give_a_draft(responses):
    for file in responses.glob("*.txt"):
        text = file.read_text()
        start = text.rindex("```python")
        cuts = list(range(start + 10, text.rindex("def forward"), 197))
        cuts += [text.index("</think>")] if "</think>" in text else []
        for cut in cuts:
            with pytest.raises(NoScript, match="cut off"):
                extract_script(text[:cut])


@pytest.mark.parametrize("before", ["<think>", "Hmm."])
@pytest.mark.parametrize("tag", ["</think>", "Better:"])
def test_no_cut_inside_the_final_code_is_graded(before, tag):
    for length in range(len(SCRIPT) - 1):
        with pytest.raises(NoScript, match="cut off"):
            extract_script(f"{before}\n{fenced(DRAFT)}{tag}\n```python\n{SCRIPT[:length]}")


@pytest.mark.parametrize(
    "broken", [SCRIPT.replace("B):", "B)"), SCRIPT.replace('"final"', '"final'), f"int x;\n{MODEL}"]
)
def test_a_finished_answer_that_does_not_parse_is_left_to_the_build(broken):
    assert extract_script(broken) == broken
    assert extract_script(fenced(DRAFT) + fenced(broken)) == broken


@pytest.mark.parametrize("inside", ['"""Use:\n    ```python\n    f()\n    ```\n"""\n', "# </think>\n"])
def test_marks_inside_code_are_code(inside):
    assert extract_script(inside + SCRIPT) == inside + SCRIPT
    assert extract_script(fenced(inside + SCRIPT)) == inside + SCRIPT


def test_a_script_keeps_its_line_numbers():
    assert extract_script(f"\n\n{SCRIPT}") == f"\n\n{SCRIPT}"


def test_a_draft_does_not_mend_the_final_script():
    forgetful = SCRIPT.replace("import torch\n", "")
    assert extract_script(fenced(DRAFT) + fenced(forgetful)) == forgetful


def test_a_constant_that_only_a_format_string_uses_is_joined():
    kernel = KERNEL.replace('source = """', 'source = f"""{TILE}')
    assert extract_script(fenced("TILE = 8\n") + fenced(kernel + MODEL)) == f"TILE = 8\n\n{kernel}{MODEL}"


def test_an_answer_that_keeps_the_examples_names_is_an_answer():
    answer = ADDITION.replace("out[idx] = a[idx] + b[idx];", "for (;;) out[idx] += a[k] * b[k];")
    assert extract_script(fenced(answer)) == answer


PIECES = [
    "```",
    "```python",
    "~~~",
    "\n",
    "\n",
    "<think>",
    "</think>",
    '"""',
    "(",
    " ",
    "Wait, ",
    KERNEL,
    MODEL,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=30).map("".join))
def test_whatever_the_reasoning_the_answer_after_it_is_taken(reasoning):
    assert extract_script(f"<think>{reasoning}\n</think>\n{ANSWER}") == SCRIPT


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=30).map("".join))
def test_any_text_gives_code_or_a_reason(text):
    try:
        assert extract_script(text).strip()
    except NoScript as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize("make", HOSTILE.values(), ids=HOSTILE)
def test_hostile_text_does_not_hide_the_answer_after_it(make):
    assert extract_script(f"{make(1 << 18)}\n</think>\n{ANSWER}") == SCRIPT
