from dataclasses import dataclass

STEPS = {}


class Skipped(Exception):
    pass


class BelowTarget(Exception):
    pass


@dataclass
class Step:
    function: object
    seconds: int


def step(seconds):
    def register(function):
        STEPS[function.__name__.replace("_", "-")] = Step(function, seconds)
        return function

    return register
