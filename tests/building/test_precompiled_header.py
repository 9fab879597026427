"""The stock path's precompiled header. A small header stands for torch's, which takes a minute."""

from tests.building.helpers import script_of, unseen
from worker.build.toolchain import Toolchain


def test_it_is_made_for_flags_that_recur_and_then_used(make_builder, tmp_path, monkeypatch):
    header = tmp_path / "include/torch/extension.h"
    header.parent.mkdir(parents=True)
    header.write_text("constexpr int from_the_header = 1;")
    env, readable = Toolchain.env.fget, Toolchain.readable.fget
    monkeypatch.setattr(
        Toolchain, "env", property(lambda self: env(self) | {"CPATH": str(header.parents[1])})
    )
    monkeypatch.setattr(Toolchain, "readable", property(lambda self: (*readable(self), header.parents[1])))
    monkeypatch.setattr("worker.build.stock.BUILDS_BEFORE_PRECOMPILING", 1)
    builder = make_builder(fast_build=False, cache_dir=tmp_path / "cache")

    def precompiled():
        bundle = builder.build(script_of(unseen("static_assert(from_the_header);"), functions=None), "9.0")
        assert bundle.failure is None
        return "was precompiled" in bundle.builds[0].reason

    assert [precompiled(), precompiled()] == [False, True]
    header.write_text("#error the header was read again")
    assert precompiled()
