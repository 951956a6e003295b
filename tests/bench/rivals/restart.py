"""How soon an agent that was killed serves again, with many jobs in its database."""

import time

from bench.lab.clients import wait_for
from bench.lab.figures import Figures, spread
from bench.lab.measures import Sizes, finish
from bench.lab.picket import Picket
from bench.lab.system import TRUE, Batch

FINISHED, WAITING = 1000, 9000  # No more finished jobs are kept by default.
ROUNDS = 5


def restart(picket: Picket, _: Sizes) -> Figures:
    finished = Batch("finished", FINISHED, TRUE)
    finish(picket, finished, picket.submit)
    picket.hold_licence()
    picket.submit_for_licence(Batch("waiting", WAITING, TRUE))
    times = []
    for _ in range(ROUNDS):
        picket.agent.kill()
        began = time.monotonic()
        picket.agent.start()
        wait_for(picket.agent.is_ready, "the agent to be ready", every=0.005)
        assert picket.waiting() == WAITING
        times.append(1000 * (time.monotonic() - began))
    assert picket.completed(finished) == FINISHED
    return spread("restart", times)
