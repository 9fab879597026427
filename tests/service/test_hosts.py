"""Hosts as they are rented. NVML and CUDA's driver are stand-ins, except in the tests that need a GPU."""

import contextlib
import os
import sqlite3
import subprocess
import sys
from types import SimpleNamespace

import pynvml
import pytest
import typer

from app.cli import doctor_host
from app.cli.doctor_grading import findings_in
from app.cli.service_setup import open_database
from common.settings import Settings
from kerneljudge import Result
from worker.build.sandboxes import BuildSandboxes
from worker.build.toolchain import find_toolchain
from worker.diagnose.tools import ALLOW_COUNTERS
from worker.hardware import devices
from worker.hardware.cores import timing_cores, usable_cores
from worker.hardware.devices import Device, NoDevice, find_devices, survey_gpus
from worker.sandbox import landlock
from worker.sandbox.system import readable_paths
from worker.service.handlers import RunHandler

# It sees the cards that SEEN lists, whatever CUDA_VISIBLE_DEVICES says, and runs CUDA 12.4.
DRIVER = """
#include <stdlib.h>
#include <string.h>
static const char* seen(void) { return getenv("SEEN") ? getenv("SEEN") : "0"; }
int cuDriverGetVersion(int* version) { *version = 12040; return 0; }
int cuInit(long flags) { return *seen() ? 0 : 100; }
int cuGetErrorName(int status, const char** name) { *name = "CUDA_ERROR_NO_DEVICE"; return 0; }
int cuDeviceGetCount(int* count) { *count = strlen(seen()); return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = seen()[ordinal] - '0'; return 0; }
int cuDeviceGetUuid(char* uuid, int device) { memset(uuid, 0, 16); uuid[15] = device; return 0; }
int cuDevicePrimaryCtxRetain(void** context, int device) { return 0; }
"""


def uuid_of(index):
    return f"GPU-00000000-0000-0000-0000-{index:012}"


@pytest.fixture(scope="module")
def compat(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local") / "cuda-12.4" / "compat"
    folder.mkdir(parents=True)
    argv = ["g++", "-x", "c", "-", "-shared", "-fPIC", "-o", folder / "libcuda.so.1"]
    subprocess.run(argv, input=DRIVER, text=True, check=True)
    return folder


@pytest.fixture
def host(monkeypatch, compat):
    """Four cards, to which a test can do things by their numbers."""
    host = SimpleNamespace(lost=set(), split=set(), exclusive=set())

    def handle(index):
        if index in host.lost:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return index

    for name, answer in {
        "Init": lambda: None,
        "SystemGetDriverVersion": lambda: "550.54.15",
        "DeviceGetCount": lambda: 4,
        "DeviceGetHandleByIndex": handle,
        "DeviceGetHandleByUUID": lambda uuid: int(uuid[-1]),
        "DeviceGetMinorNumber": lambda index: index,
        "DeviceGetName": lambda index: "a GPU",
        "DeviceGetCudaComputeCapability": lambda index: (9, 0),
        "DeviceGetUUID": uuid_of,
        "DeviceGetMigMode": lambda index: [int(index in host.split), 0],
        "DeviceGetComputeMode": lambda index: (
            pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS * (index in host.exclusive)
        ),
    }.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", answer)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    # Cached from now on, so the loader finds the driver and that opens nothing, as with ld.so.cache.
    readable_paths()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(compat))
    return host


def minors():
    return [gpu.minor for gpu in survey_gpus().gpus]


def test_a_gpu_that_is_lost_or_split_hides_no_other_and_is_named(host, caplog):
    host.lost, host.split = {0}, {2}
    assert [gpu.minor for gpu in find_devices()] == [1, 3]
    assert "NVML refuses GPU 0: GPU is lost" in caplog.text and "GPU 2, a GPU, is split by MIG" in caplog.text
    assert [finding.state for finding in doctor_host.gpu_findings(survey_gpus())] == [
        "ok",
        "ok",
        "note",
        "note",
    ]
    host.lost = {0, 1, 3}
    assert {finding.state for finding in doctor_host.gpu_findings(survey_gpus())} == {"FAIL"}
    with pytest.raises(NoDevice, match="No usable"):
        find_devices("cuda")


def test_cuda_says_which_gpus_are_visible_and_in_what_order(host, monkeypatch):
    host.split = {2}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv("SEEN", "31")
    assert (minors(), survey_gpus().left_out) == ([3, 1], [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (minors(), survey_gpus().left_out) == ([], [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-1234")
    monkeypatch.setenv("SEEN", "2")
    assert minors() == [] and "MIG" in survey_gpus().left_out[0]
    monkeypatch.setenv("SEEN", "")
    assert minors() == [] and "MIG-1234: cuInit gave CUDA_ERROR_NO_DEVICE" in survey_gpus().left_out[0]


@pytest.mark.gpu
@pytest.mark.parametrize("visible", ["0", "7,0", "0,9999", "0,0", "GPU-", "{uuid}", "{uuid:.9}", "none"])
def test_the_visible_gpus_are_torchs(visible, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible.format(uuid=find_devices()[0].uuid))
    script = (
        "import torch\nfor n in range(torch._C._cuda_getDeviceCount()):\n"
        "    print(f'GPU-{torch.cuda.get_device_properties(n).uuid}')"
    )
    torchs = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [gpu.uuid for gpu in survey_gpus().gpus] == torchs


def about_the_driver(settings, torch_cuda="12.8"):
    toolchain = SimpleNamespace(torch_cuda=torch_cuda)
    [finding] = doctor_host.cuda_findings(settings, toolchain, survey_gpus().gpus[:1])
    return f"{finding.state} {finding.text}"


@pytest.mark.skipif(find_devices()[0].kind == "cuda", reason="the real driver would stand in")
def test_the_sandbox_reads_a_driver_in_the_compat_folder(host, compat, settings, monkeypatch):
    assert "FAIL" in (closed := about_the_driver(settings)) and "starts, but not in the sandbox" in closed
    monkeypatch.setattr(doctor_host, "is_wsl", lambda: True)
    assert "WSL2" in about_the_driver(settings)
    monkeypatch.setattr(devices, "TOOLKITS", compat.parents[1])
    assert about_the_driver(settings).startswith("ok ")


def test_doctor_names_an_old_driver_and_an_exclusive_gpu(host, compat, settings, monkeypatch):
    monkeypatch.setattr(devices, "TOOLKITS", compat.parents[1])
    old = about_the_driver(settings, "13.0")
    assert old.startswith("FAIL") and "550.54.15 runs CUDA 12" in old and "580 or later" in old
    host.exclusive = {0}
    assert f"nvidia-smi -i {uuid_of(0)} -c DEFAULT" in about_the_driver(settings)


@pytest.mark.parametrize(
    ("release", "version", "words"),
    [
        ("4.4.0", "#1 SMP Sun Jan 10 15:06:54 PST 2016", "this is gVisor"),
        ("5.10.102.1-microsoft-standard-WSL2", "#1 SMP", "wsl --update"),
        ("5.4.0-216-generic", "#236-Ubuntu SMP", "5.13 or later"),
        ("6.8.0-45-generic", "#45-Ubuntu SMP", "lsm="),
    ],
)
def test_doctor_says_why_there_is_no_landlock(release, version, words, settings, monkeypatch):
    monkeypatch.setattr(landlock, "abi_version", lambda: 0)
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "host", release, version, "x86_64")))
    finding = doctor_host.sandbox_finding(settings)
    assert finding.state == "FAIL" and words in finding.text


def test_an_old_sqlite_is_named_unless_postgresql_stands_in(settings, monkeypatch, capsys):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert [finding[:2] for finding in doctor_host.service_findings(settings)] == [("FAIL", "SQLite")]
    with pytest.raises(typer.Exit), open_database(settings):
        pass
    assert "needs 3.35" in capsys.readouterr().err
    assert list(doctor_host.service_findings(Settings(database_url="postgresql://127.0.0.1/judge"))) == []


@pytest.mark.parametrize(
    ("fields", "last"),
    [
        ({"ranked": True, "library_free": True}, "ok A kernel is correct"),
        ({"ranked": True, "device": "cpu"}, "ok A kernel is correct"),
        ({"unranked_for": "unobserved"}, "FAIL Kernel launches cannot be observed"),
        ({"library_free": False}, "FAIL The runner without vendor libraries"),
        ({"library_free": None}, "FAIL The runner without vendor libraries"),
        ({"library_free": True, "unranked_for": "disturbed"}, "note It was not ranked"),
        ({"diagnosis": {"tool": "ncu", "note": ALLOW_COUNTERS}}, "note The driver denies ncu"),
        ({"verdict": "internal_error"}, "FAIL A sound kernel got internal_error"),
    ],
)
def test_doctor_reads_its_kernels_result(fields, last):
    sound = {"verdict": "correct", "message": "", "problem": 2, "size": "small", "device": "cuda"}
    *_, finding = findings_in(Result(**sound | fields, runtime_ms=1))
    assert f"{finding.state} {finding.text}".startswith(last)


def test_a_builder_that_sees_no_gpu_keeps_off_the_cores_of_a_live_gpu_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(5000, 5008)))
    settings, gpu = Settings(home=tmp_path), Device("cuda", "a GPU", minor=1)
    sandboxes = BuildSandboxes(settings, find_toolchain(settings))
    with contextlib.closing(RunHandler(settings, gpu, lazy=True)):
        unused = set(range(5000, 5008)) - set(sandboxes.policy(tmp_path, 1).cpus)
        assert unused == set(timing_cores(gpu, usable_cores()).cpus) == {5004, 5005}
    assert len(sandboxes.policy(tmp_path, 1).cpus) == 8
