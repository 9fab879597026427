"""Leases, fairness and routing, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from kerneljudge.store.queue import jobs, workers
from kerneljudge.store.tables import Job, StoredBundle, StoredResult
from kerneljudge.wire import names_gpu
from tests.service.desk import H100, HOUR, result_for


def rows(desk, table):
    return desk.do(lambda session: session.scalar(select(func.count()).select_from(table)))


@pytest.fixture
def no_retry_pause(monkeypatch):
    monkeypatch.setattr(jobs, "RETRY_SECONDS", 0)


def test_a_job_passes_both_stages_and_leaves_only_its_result(desk):
    builder, runner = desk.builder(), desk.runner()
    one = desk.submit("code\0", precision="bf16", timeout=3, repair=True)
    assert desk.claim(runner) is None
    build = desk.claim(builder)
    request = build.request
    assert (request.code, request.precision, request.timeout, request.repair) == ("code\0", "bf16", 3, True)
    assert desk.view(one).status == "building"
    desk.settle(build, b"\0built")
    run = desk.claim(runner)
    assert (run.bundle, desk.view(one).status) == (b"\0built", "running")
    desk.settle(run, result_for(run))
    assert desk.view(one).result.runtime_ms == 2.0
    assert [rows(desk, table) for table in (Job, StoredBundle, StoredResult)] == [0, 0, 1]


def test_a_lazy_build_returns_to_the_build_queue_with_its_bundle(desk):
    builder, runner = desk.builder(), desk.runner()
    desk.submit()
    desk.settle(desk.claim(builder), b"first")
    desk.settle(desk.claim(runner), b"wanting more")
    assert desk.claim(runner) is None
    assert desk.claim(builder).bundle == b"wanting more"


def test_workers_that_claim_at_once_never_share_a_job(desk):
    desk.runner()
    desk.submit_batch(map(str, range(40)))

    def drain(builder):
        return [claim.request.code for claim in iter(lambda: desk.claim(builder), None)]

    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(drain, [desk.builder() for _ in range(4)]))
    assert sorted(int(code) for share in shares for code in share) == list(range(40))


def test_a_worker_that_lost_its_lease_cannot_write(desk, no_retry_pause):
    builder, _ = desk.builder(), desk.runner()
    one = desk.submit()
    late = desk.claim(builder, seconds=0)
    assert desk.do(jobs.reap, 3) == [one]
    current = desk.claim(builder)
    assert not desk.settle(late, result_for(late, "compile_error"))
    assert desk.settle(current, result_for(current, "invalid"))
    assert not desk.settle(current, result_for(current, "compile_error"))
    assert (desk.view(one).result.verdict, rows(desk, StoredResult)) == ("invalid", 1)


def test_a_heartbeat_keeps_only_the_leases_that_it_names(desk):
    builder, _ = desk.builder(), desk.runner()
    desk.submit_batch("ab")
    kept, forgotten = desk.claim(builder, seconds=0), desk.claim(builder, seconds=0)
    desk.do(workers.heartbeat, builder, [kept.lease], HOUR)
    assert desk.do(jobs.reap, 3) == [forgotten.submission_id]


def test_our_own_fault_is_retried_up_to_the_cap(desk, no_retry_pause):
    builder, _ = desk.builder(), desk.runner()
    one = desk.submit()
    for attempts in range(3):
        assert desk.view(one).result is None
        assert not attempts or desk.claim(builder, retries=False) is None
        claim = desk.claim(builder)
        assert claim.attempts == attempts
        desk.settle(claim, result_for(claim, "internal_error"))
    assert desk.view(one).result.verdict == "internal_error"


def test_text_that_no_database_can_hold_does_not_lose_the_result(desk):
    one = desk.submit()
    desk.grade_next(
        desk.builder(), desk.runner(), "runtime_error", message="a\0b\ud800", logs={"run": "\udfff"}
    )
    result = desk.view(one).result
    assert (result.message, result.logs) == ("a\0b\ufffd", {"run": "\ufffd"})


def test_a_single_submission_waits_for_one_job_of_a_large_batch(desk):
    builder, runner = desk.builder(), desk.runner()
    desk.submit_batch(map(str, range(300)))
    for _ in range(20):
        desk.settle(desk.claim(builder), b"built")
    for _ in range(5):
        desk.grade_next(builder, runner)
    one = desk.submit("single")
    assert desk.view(one).queue_position == 2
    assert [desk.grade_next(builder, runner).request.code for _ in range(3)] == ["5", "single", "6"]


def test_two_batches_alternate_even_behind_jobs_that_nobody_can_take(desk):
    builder, runner = desk.builder(), desk.runner()
    desk.submit(gpu="absent")
    desk.submit_batch(f"a{number}" for number in range(20))
    for _ in range(10):
        desk.grade_next(builder, runner)
    desk.submit_batch(f"b{number}" for number in range(20))
    assert [desk.grade_next(builder, runner).request.code for _ in range(4)] == ["a10", "b0", "a11", "b1"]


def test_builds_stay_a_bounded_way_ahead_except_for_a_newcomer(desk, monkeypatch):
    monkeypatch.setattr(jobs, "BUILD_AHEAD", 3)
    builder, _ = desk.builder(), desk.runner()
    desk.submit_batch(map(str, range(10)))
    for claim in iter(lambda: desk.claim(builder), None):
        desk.settle(claim, b"built")
    assert rows(desk, StoredBundle) == 3
    one = desk.submit()
    assert desk.claim(builder).submission_id == one


def test_a_named_gpu_gets_code_built_for_it_by_a_builder_with_its_toolchain(desk):
    builder, h100 = desk.builder(), desk.runner()
    one = desk.submit(gpu="a100")
    assert desk.claim(builder) is None
    assert (
        desk.view(one).waiting_for == f"No worker with a GPU named A100 is alive. The live ones have: {H100}."
    )

    a100 = desk.runner("NVIDIA A100-SXM4-80GB", arch="8.0", abi="other")
    assert desk.claim(builder) is None
    assert "No live build worker has the toolchain" in desk.view(one).waiting_for

    matching = desk.builder(abi="other")
    assert desk.view(one).waiting_for is None
    claim = desk.claim(matching)
    assert (claim.target.arch, claim.target.queue) == ("8.0", "run.nvidia-a100-sxm4-80gb")
    desk.settle(claim, b"built")
    assert desk.claim(h100) is None
    assert desk.claim(a100).submission_id == one


def test_work_for_a_gpu_that_just_crashed_does_not_fall_to_the_cpu(desk):
    builder, gpu = desk.builder(), desk.runner()
    desk.runner("Some CPU", device="cpu")
    desk.do(workers.declare_dead, gpu.id)
    one = desk.submit()
    assert desk.claim(builder) is None
    assert desk.view(one).waiting_for.startswith("No worker with a GPU is alive.")
    desk.submit(device="cpu")
    assert desk.claim(builder).target.device == "cpu"


def test_the_cpu_beside_a_gpu_that_is_out_of_service_takes_only_what_asks_for_it(desk):
    builder, _ = desk.builder(), desk.runner("Some CPU", device="cpu", standby=True)
    one, asking = desk.submit(), desk.submit(device="cpu")
    assert desk.claim(builder).submission_id == asking
    assert desk.claim(builder) is None
    assert desk.view(one).waiting_for.startswith("No worker for the default device")


def test_code_built_for_a_card_that_left_is_built_again_for_another(desk):
    builder, h100 = desk.builder(), desk.runner()
    anywhere, named = desk.submit(), desk.submit(gpu="H100")
    for _ in range(2):
        desk.settle(desk.claim(builder), b"for sm_90")
    desk.do(workers.retire, h100.id)
    desk.runner("NVIDIA L4", arch="8.9")
    desk.do(jobs.rebuild_stranded)
    again = desk.claim(builder)
    assert (again.submission_id, again.target.arch, again.bundle) == (anywhere, "8.9", None)
    assert desk.claim(builder) is None
    assert desk.claim(desk.runner()).submission_id == named


WORDS = st.lists(st.sampled_from(["NVIDIA", "A10", "A100", "h100", "80GB", "Ti"]), min_size=1, max_size=4)


@given(WORDS, WORDS)
def test_the_queue_and_the_client_agree_on_which_card_a_name_fits(asked, card):
    gpu, hardware = " ".join(asked), "-".join(card)
    offered = workers.wants_of(None, gpu, default="any") in workers.Target("cuda", hardware, "9.0", "").offers
    assert offered == names_gpu(gpu, hardware)
    assert offered == any(card[start : start + len(asked)] == asked for start in range(len(card)))
