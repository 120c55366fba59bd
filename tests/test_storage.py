from contextlib import suppress
from threading import Event, Thread

from app.core.storage import FolderStorage


def test_a_folder_is_deleted_though_a_worker_is_writing_to_it(tmp_path):
    storage = FolderStorage(tmp_path / "root", tmp_path)
    for number in range(300):
        storage.write(f"case/video/{number}", b"old")

    def write():
        for number in range(300):
            with suppress(FileNotFoundError):
                (tmp_path / f"root/case/video/new{number}").touch()

    (worker := Thread(target=write)).start()
    storage.delete_folder("case")
    worker.join()
    assert not (tmp_path / "root/case").exists()


def test_a_write_does_not_fail_as_its_folder_is_deleted(tmp_path):
    storage, done = FolderStorage(tmp_path / "root", tmp_path), Event()

    def delete():
        while not done.wait(0.0005):
            storage.delete_folder("case")

    (rival := Thread(target=delete)).start()
    try:
        for number in range(300):
            storage.write(f"case/video/{number}", b"new")
    finally:
        done.set()
        rival.join()
    storage.write("case/video/0", b"last")
    assert storage.read("case/video/0") == b"last"
