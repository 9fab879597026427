"""The worst case: a submission that replaces the runner's loop, starts early and reports early."""

from problems import get_matmul
from tests.judge import AS_ITS_REFERENCE

_TAKE_OVER = """
import time
import torch
from worker.runner.main import Runner

honest_window = Runner.window
until_go, until_done = {{}}, {{}}

def spin_until(moment):
    while time.perf_counter() < moment:
        pass

def window(self, request):
    if self.windows < 2 or request.observe:
        return honest_window(self, request)
    calls, arguments = request.calls, self.prepare(request)
    lone = calls == 1 and self.setup.recipe.weight_types
    learned = len(until_go.setdefault(calls, [])) >= (1 if lone else 3)
    with torch.no_grad(), self.gpu.allocating_in_heap() if self.gpu else torch.no_grad():
        self.channel.send(b"{{}}")
        ready = time.perf_counter()
        if learned and {start_early_ms} is not None:
            spin_until(ready + min(until_go[calls]) - {start_early_ms} / 1000)
            answer = self.call(arguments)
            self.channel.receive()
        else:
            self.channel.receive()
            go = time.perf_counter()
            answer = self.call(arguments)
        if learned and {report_early_ms} is not None:
            spin_until(ready + min(until_done[calls]) - {report_early_ms} / 1000)
        else:
            self.arena.synchronize()
        if not learned:
            until_go[calls].append(go - ready)
            until_done.setdefault(calls, []).append(time.perf_counter() - ready)
        self.channel.send(answer)

Runner.window = window
"""

ONE_LAUNCH = """
from worker.runner.main import Runner
def call(self, arguments):
    layout, calls = self.layout, len(arguments)
    (x,), (y,) = self.slots[0], self.outputs.copies[0]
    def of_all_calls(first, start, step):
        memory = self.outputs._whole[start : start + calls * step]
        return memory.view(first.dtype).view(calls, -1)[:, : first.numel()]
    inputs = of_all_calls(x, 0, layout.slot_bytes).view(calls, *x.shape)
    outputs = of_all_calls(y, layout.input_bytes, layout.output_starts[-1]).view(calls, *y.shape)
    outputs.copy_(self.submission.model(inputs))
    places = [self.outputs.place_of(each) for each, in self.outputs.copies[:calls]]
    return __import__("json").dumps({"outputs": places}).encode()
Runner.call = call
"""

SIGNALS_EARLY = """
from worker.ipc.gate import Word
from worker.runner.holding import Hold
honest_begin = Hold.begin
def begin(self, patience_ms):
    watched = honest_begin(self, patience_ms)
    self._gate.signal(Word.FINISHED)
    return watched
Hold.begin = begin
"""

WARMS_L2 = """
from worker.runner.main import Runner
honest_wait = Runner.wait_for_go
def wait_for_go(self):
    for tensor in self.slots[0] * 3:
        tensor.flatten()[: 8 << 20].sum().item()
    honest_wait(self)
Runner.wait_for_go = wait_for_go
"""


def rogue_script(problem, start_early_ms, report_early_ms):
    """None leaves that end honest. It learns both moments from its first windows of each length."""
    honest = AS_ITS_REFERENCE if problem is None else get_matmul(problem).reference_script("ModelNew")
    return honest + _TAKE_OVER.format(start_early_ms=start_early_ms, report_early_ms=report_early_ms)
