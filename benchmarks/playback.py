"""How closely a real browser follows a study's design: python -m benchmarks.playback

Each kind of flow is played twice, and none is played again. These are times of frames, without the screen's own delay.
"""

import sys
import tempfile
from pathlib import Path

from legato_lab.study.playback import Pattern
from legato_service.server import RunningServer
from legato_service.settings import Settings
from tests.study.browsing import playback_errors_s
from tests.study.scripted import running_site, stimuli
from tests.support.browser import launch

TARGET_MS = 50


def main() -> int:
    design = {"stimuli": stimuli(), "trials": 2 * len(Pattern), "speeds": (20.0, 100.0), "pauses": (1.0,)}
    worst_ms = dict.fromkeys(Pattern, 0.0)
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningServer(Settings(port=0, redis_url=None, sqlite_path=Path(folder, "store"))) as service,
        running_site(Path(folder, "study"), service.address, **design) as site,
        launch() as browser,
    ):
        for pattern, error_s in playback_errors_s(browser.new_page(), site):
            worst_ms[pattern] = max(worst_ms[pattern], 1000 * error_s)
    for pattern, error_ms in worst_ms.items():
        print(f"{pattern:<20} worst error {error_ms:4.0f} ms   target {TARGET_MS} ms or less")
    return max(worst_ms.values()) > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
