import os


def usable_cores() -> int:
    """Cores that this process may run on, which in a container can be fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def use_one_thread_per_operation() -> None:
    """Call before NumPy or PyTorch loads. Child processes inherit it.

    Work is spread over cores by batch and by fold. The libraries' own thread pools gain little on
    operations this small, and spin so badly on a busy machine that training crawls.
    """
    os.environ.setdefault("OMP_NUM_THREADS", "1")
