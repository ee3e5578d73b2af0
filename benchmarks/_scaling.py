"""How well work is shared between threads."""


def describe_gain(gain: float, threads: int) -> str:
    """By Amdahl's law, which counts all waiting and all sharing of caches as serial work."""
    serial = (threads / gain - 1) / max(threads - 1, 1)
    return f"{threads} threads are {gain:.2f} times as fast as one, so {serial:.0%} is serial"
