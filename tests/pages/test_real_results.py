"""Real gradings, from a request to the boards and the pages. They need no browser."""

import re
from contextlib import closing

import pytest

from app.formats import figure, milliseconds
from store.database import Database
from store.problems import add_problem
from tests.pages.reading import link, marked_lines, words
from tests.service.harness import REPOSITORY, Server

IN_TORCH = "import torch\nclass ModelNew(torch.nn.Module):\n  def forward(self, A, B):\n    return A @ B"


def example(name):
    return (REPOSITORY / "examples" / name).read_text()


@pytest.fixture(scope="module")
def server(request, device, tmp_path_factory, shared_cache):
    if device == "cpu":
        yield request.getfixturevalue("cpu_server")
    else:
        with Server(tmp_path_factory.mktemp("home"), shared_cache, device=device) as server:
            yield server


def graded(server, code, **fields):
    view = server.wait(server.submit(code, **fields))
    return view["result"], server.http.get(f"/submissions/{view['id']}").raise_for_status()


def board_behind(server, page):
    return server.http.get(re.search(r'<h1><a href="([^"]*)"', page.text)[1].replace("&amp;", "&"))


def test_a_kernel_reaches_its_board_and_its_profile_its_page(server, device):
    name, size = {"cpu": ("cpu_tiled.py", "small"), "cuda": ("cuda_tiled.py", "full")}[device]
    result, page = graded(server, example(name), size=size, model="real-tiled", diagnose=True)
    assert result["ranked"], result["unranked_reason"]
    time, diagnosis = milliseconds(result["runtime_ms"]), result["diagnosis"]
    assert f"Time {time}" in words(page) and f"Reward {figure(result['reward'])}" in words(page)
    assert f"{figure(result['speedup_vs_default'])}x against torch's defaults" in words(page)

    board = board_behind(server, page)
    assert f"{result['hardware']}, size {size}, class fp32" in words(board)
    assert re.search(f"real-tiled anonymous (tie )?{time}", words(board))
    assert "real-tiled" in server.http.get(link(board, "CSV")).text
    assert "real-tiled 1 /18" in words(server.http.get(link(board, "Leaderboard", last=True)))

    workers = words(server.http.get("/workers"))
    assert "in the last 24 hours" in workers and ("GPU time by day" in workers) == (device == "cuda")
    if device == "cpu":
        assert diagnosis["note"] in words(page)
        return
    if diagnosis["unavailable"] and "failed" not in diagnosis["note"]:
        assert diagnosis["note"] in words(page)
        pytest.skip(diagnosis["note"])
    [kernel] = diagnosis["kernels"]
    assert "Diagnosis by Nsight Compute" in words(page) and kernel["message"] in words(page)
    assert 'class="diagnostic advice"' in page.text


def test_a_solution_in_eval_mode_reaches_that_league_of_an_added_problem(server, device):
    folder, name = {"cpu": ("leaky_residual", "cpu_one_pass"), "cuda": ("rms_norm", "triton_rows")}[device]
    with closing(Database(server.settings)) as database, database.transaction() as session:
        add_problem(session, "real/a", example(f"{folder}/reference.py"), title="A", file_name="a.py")
    result, page = graded(
        server, example(f"{folder}/{name}.py"), problem="real/a", mode="eval", model="fused"
    )
    assert result["ranked"], result["unranked_reason"]
    board = words(board_behind(server, page))
    assert "eval mode" in board and f"fused anonymous {milliseconds(result['runtime_ms'])}" in board
    assert "No ranked entries" in words(server.http.get("/problems/real/a?mode=train"))


def test_a_fault_is_marked_at_its_line(server, device):
    if device == "cpu":
        result, page = graded(server, IN_TORCH.replace("A @ B", "B @ B"), diagnose=True)
        assert (result["verdict"], marked_lines(page)) == ("runtime_error", ["L4"])
        return
    code = example("cuda_tiled.py").replace("__syncthreads();", "")
    result, page = graded(server, code, size="full", diagnose=True)
    assert "Failed trial" in words(page) and words(page).count(result["mismatch"]["pattern"]) == 1
    diagnosis = result["diagnosis"]
    if diagnosis["unavailable"] and "failed" not in diagnosis["note"]:
        pytest.skip(diagnosis["note"])
    race = diagnosis["findings"][0]
    assert "Diagnosis by compute-sanitizer" in words(page) and race["message"] in words(page)
    assert {f"L{race['line']}", f"L{race['other_line']}"} <= set(marked_lines(page))


@pytest.mark.parametrize("line", ["import no_such_package", "x = ("])
def test_a_broken_reference_is_named_and_marked_at_its_line(server, line):
    _, page = graded(server, "class ModelNew: ...", problem=None, reference=f"import torch\n{line}\n")
    assert "<title>The reference does not work" in page.text and "nternal error" not in words(page)
    assert marked_lines(page) == ["R2"]


def test_the_reason_for_being_unranked_stands_once(server):
    result, page = graded(server, IN_TORCH)
    assert result["verdict"] == "correct" and words(page).count(result["unranked_reason"]) == 1
