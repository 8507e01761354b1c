"""Runs a command, and kills its whole process group when standard input closes.

The parent holds the other end of the pipe, so the engine cannot outlive it, even if it is killed outright.
Run as a script, as the leader of a new session.
"""

import os
import signal
import subprocess
import sys
import threading


def main(command: list[str]) -> None:
    def kill_when_parent_goes() -> None:
        while os.read(0, 1):
            pass
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=kill_when_parent_goes, daemon=True).start()
    try:
        status = subprocess.call(command, stdin=subprocess.DEVNULL)
        print(f"The engine ended with status {status}.", flush=True)
    except OSError as error:
        print(f"The engine could not be run: {error}", flush=True)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
