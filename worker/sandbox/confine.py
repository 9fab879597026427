"""Turns the calling process into a sandbox. There is no way back."""

import contextlib
import os
import resource
import signal
import tempfile
from pathlib import Path

from worker import linux
from worker.sandbox import identity, landlock, seccomp
from worker.sandbox.policy import Policy
from worker.sandbox.renames import rename_by_copying
from worker.sandbox.usage import tasks_of_user

_PLAIN_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")
_OPEN_FILES = 1024


def confine(policy: Policy) -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.nice(policy.nice)
    own_namespace = identity.enter_namespaces()
    own_user = identity.drop_privileges(policy.scratch)
    # Changing user resets both. CUDA names its threads through /proc, which needs the first.
    linux.prctl(linux.PR_SET_DUMPABLE, 1)
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    _set_limits(policy, other_tasks=0 if own_user or own_namespace else tasks_of_user(os.getuid()))

    os.chdir(policy.scratch)
    # Triton reads HOME as it is imported, which may have been in the fork server.
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "TRITON_HOME"), str(policy.scratch)), **policy.env)
    tempfile.tempdir = None

    if landlock.abi_version():
        rights = {str(path): landlock.LIST for path in policy.listable}
        rights |= {str(path): landlock.READ for path in policy.readable}
        rights |= {str(path): landlock.USE for path in (*_PLAIN_DEVICES, *policy.devices, "/proc/self/task")}
        landlock.restrict(rights | {"/proc/self": landlock.READ, str(policy.scratch): landlock.OWN})
        if landlock.abi_version() < landlock.RENAMES_FROM:
            rename_by_copying()
    if seccomp.supported():
        seccomp.install(guard_signals=not own_user and landlock.abi_version() < landlock.SCOPES_SIGNALS_FROM)


def _set_limits(policy: Policy, other_tasks: int) -> None:
    # The warden enforces the stated limits. These lie above them and bound what happens between its looks.
    for kind, wanted in (
        (resource.RLIMIT_NPROC, other_tasks + 2 * policy.limits.tasks),
        (resource.RLIMIT_FSIZE, 2 * policy.limits.disk_bytes),
        (resource.RLIMIT_NOFILE, _OPEN_FILES),
        (resource.RLIMIT_CORE, 1),  # 1, unlike 0, also stops a dump to a crash reporter's pipe.
    ):
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))
