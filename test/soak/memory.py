"""Whether the memory of the replica that lives through the whole soak levels off."""

import statistics

from soak.subject import Outcome

PARTS = 10
# A process remembers 32 retired CAs and 32 requests, and a few CAs are still trusted. Until then it must grow.
ROTATIONS_TO_FILL_HISTORY = 40
# The last tenth is compared with this one, which counts from 1.
BASELINE = 8
# The first exception, as from a truncated reply, may come at any time. The unwinder then allocates 0.2 MiB, once.
MARGIN_MIB = 0.4


def by_tenth(samples: list[float]) -> list[float]:
    """The median of each tenth. With fewer than ten samples, each is a part of its own."""
    parts = (samples[len(samples) * part // PARTS : len(samples) * (part + 1) // PARTS] for part in range(PARTS))
    return [statistics.median(part) for part in parts if part]


def report(outcomes: list[Outcome]) -> list[str]:
    """Prints the memory in each tenth of the rotations, and returns what is wrong with it."""
    print(f"\n{'MiB IN EACH TENTH':27}" + "".join(f"{part:6}" for part in range(1, PARTS + 1)))
    wrong = []
    for outcome in outcomes:
        resident = by_tenth([each.mib for each in outcome.samples])
        anonymous = by_tenth([each.anonymous_mib for each in outcome.samples])
        if outcome.rotations * BASELINE // PARTS < ROTATIONS_TO_FILL_HISTORY:
            verdict = f"not judged: that takes {ROTATIONS_TO_FILL_HISTORY * PARTS // BASELINE} rotations"
        elif (growth := anonymous[-1] - anonymous[BASELINE - 1]) > MARGIN_MIB:
            verdict = "still grows"
            wrong.append(
                f"{outcome.subject}: a replica's anonymous memory grew by {growth:.2f} MiB from tenth {BASELINE} to the"
                f" last, and the margin is {MARGIN_MIB} MiB"
            )
        else:
            verdict = f"level within {MARGIN_MIB} MiB"
        print(f"{outcome.subject:17} resident {''.join(f'{mib:6.2f}' for mib in resident)}")
        print(f"{'':16} anonymous {''.join(f'{mib:6.2f}' for mib in anonymous)}  {verdict}")
    return wrong
