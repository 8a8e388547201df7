"""How `legato lift` does on simulated users: python -m benchmarks.lift"""

import argparse

import numpy as np

from tests.support.experiments import coverage, power_at_advised_size, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=400, help="for each line")
    seeds = range(1000, 1000 + parser.parse_args().experiments)
    print("Simulated users. Coverage of the 95% intervals (target: 95%)")
    for users, share, ratio in [(120, 0.5, 0.7), (600, 0.1, 0.7), (2000, 0.2, 0.85), (600, 0.2, 1.0)]:
        reports = [simulate(users=users, share=share, ratio=ratio, seed=seed) for seed in seeds]
        covered = ", ".join(f"{measure} {hits:.1%}" for measure, hits in coverage(reports, ratio).items())
        print(f"  {users:,} users, {share:.0%} held out, {1 - ratio:.0%} fewer bad events: {covered}")
    alarms = np.mean([any(lift.clear for lift in report.lifts) for report in reports])
    print(f"With no effect, some measure is called clear in {alarms:.1%} of experiments (target: 5% or less)")
    print("How often an experiment of the advised size shows the predicted fall in regenerations (target: 80%)")
    for pilot_users, ratio in [(300, 0.7), (1000, 0.8)]:
        power, size = power_at_advised_size(pilot_users=pilot_users, ratio=ratio, seeds=seeds[: len(seeds) // 2])
        print(f"  a fall of {1 - ratio:.0%}, a pilot of {pilot_users:,}: {power:.0%}, at about {size:,.0f} users")


if __name__ == "__main__":
    main()
