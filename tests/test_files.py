import threading
import time

import pytest

from common.files import locked, replacing


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "new" / "file"
    with replacing(path) as draft:
        draft.write_text("first")
        assert not path.exists()
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        draft.write_text("sec")
        raise OSError("full")
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("file", "first")]


@pytest.mark.parametrize("name", ["", "new/file"], ids=["folder", "file"])
def test_a_lock_has_one_holder(tmp_path, name):
    with locked(tmp_path / name), pytest.raises(BlockingIOError), locked(tmp_path / name, wait=False):
        pass
    with locked(tmp_path / name, wait=False):
        pass


def test_a_lock_has_one_holder_though_each_deletes_it(tmp_path):
    path, holders, most = tmp_path / "lock", [], []

    def hold():
        for _ in range(20):
            with locked(path):
                holders.append(1)
                time.sleep(0.001)
                most.append(len(holders))
                holders.pop()
                path.unlink()

    threads = [threading.Thread(target=hold) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert most == [1] * 80
