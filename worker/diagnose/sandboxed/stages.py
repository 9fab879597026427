"""The way in: the sandbox becomes the tool, and the tool's child becomes the script's process."""

import contextlib
import json
import os
import sys

from worker.sandbox import landlock

_OWN_PROCESS = {"/proc/self": landlock.READ, "/proc/self/task": landlock.USE}


def become_tool(connector: int) -> None:
    command = json.loads(os.environ.pop("KERNELJUDGE_TOOL"))
    os.set_inheritable(connector, True)
    os.environ["KERNELJUDGE_CONNECTOR"] = str(connector)
    os.chdir(os.environ["HOME"])
    os.execv(command[0], command)


def become_target(folder: str, *readable: str) -> None:
    """Gives up what only the tool needs: the connector, the tool's folder, and other processes in /proc.

    Landlock binds only the calling thread, and the tool has started others here. exec ends those.
    """
    with contextlib.suppress(OSError):
        os.close(int(os.environ.pop("KERNELJUDGE_CONNECTOR")))
    os.chdir(folder)
    os.environ["HOME"] = os.environ["TRITON_HOME"] = folder
    if landlock.abi_version():
        # This only narrows what the sandbox allows.
        rights = dict.fromkeys(readable, landlock.READ) | _OWN_PROCESS
        rights |= {"/dev": landlock.USE, folder: landlock.OWN, os.environ["TMPDIR"]: landlock.OWN}
        landlock.restrict(rights)
        _keep_rules_in_proc()
    os.execv(sys.executable, [sys.executable, "-P", "-m", "worker.diagnose.sandboxed.target"])


def _keep_rules_in_proc() -> None:
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{name}").startswith("/proc/"):
                os.set_inheritable(int(name), True)


if __name__ == "__main__":
    become_target(*sys.argv[1:])
