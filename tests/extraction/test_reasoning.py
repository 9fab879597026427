import pytest

from common.extract import NoScript, extract_script
from tests.extraction.samples import DRAFT, SCRIPT, fenced

MARKS = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("<reasoning>\n", "</reasoning>\n<answer>\n"),
    ("[THINK]", "[/THINK]"),
    ("[INST]Write it.[/INST][THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n\n<|begin_of_solution|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|start|>assistant<|channel|>analysis<|message|>", "<|channel|>final <|constrain|>py<|message|>"),
    ("analysis", "assistantfinal"),
]
ENDINGS = [
    "<|endoftext|>",
    "<|im_end|>\n<|endoftext|><|endoftext|>",
    "<|return|>",
    "</s>",
    "<eos><pad><pad>",
    "<end_of_turn>\n",
    "<\uff5cend▁of▁sentence\uff5c>",
]
THOUGHTS = f"We need tiles:\n{fenced(DRAFT)}Wait, that is off."


@pytest.mark.parametrize(("start", "end"), MARKS)
def test_the_answer_after_the_reasoning_is_taken(start, end):
    for answer in (SCRIPT, fenced(SCRIPT), f"Here:\n{fenced(SCRIPT)}Wait, it also needs"):
        assert extract_script(start + THOUGHTS + end + answer) == SCRIPT
        assert extract_script(THOUGHTS + end + answer) == SCRIPT


@pytest.mark.parametrize(("start", "end"), MARKS)
def test_a_draft_in_marked_reasoning_is_never_graded(start, end):
    draft = f"{start}We need tiles:\n{fenced(DRAFT)}That is right."
    for response in (draft, draft + "<|endoftext|>", draft + end):
        with pytest.raises(NoScript, match="cut off in its reasoning"):
            extract_script(response)


@pytest.mark.parametrize("ending", ENDINGS)
def test_end_of_text_tokens_are_not_code(ending):
    for answer in (SCRIPT, fenced(SCRIPT), f"So:\n```python\n{SCRIPT}", f"<think>a</think>{SCRIPT}"):
        assert extract_script(answer.rstrip() + ending) == SCRIPT
    with pytest.raises(NoScript, match="empty"):
        extract_script(ending)


@pytest.mark.parametrize(
    "line", ['END = "<|im_end|>"', "# </s> ends a text", 'launch = """k<pad><<<1, 1>>>()"""', "analysis = 1"]
)
def test_what_only_looks_like_a_mark_stays(line):
    assert extract_script(fenced(f"{line}\n{SCRIPT}")) == f"{line}\n{SCRIPT}"
    assert extract_script(f"{line}\n{SCRIPT}```\n") == f"{line}\n{SCRIPT}"
