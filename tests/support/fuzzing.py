"""What the fuzz tests share. ROSENBLATT_FUZZ_ROUNDS makes their runs longer."""

import os

ROUNDS = int(os.environ.get("ROSENBLATT_FUZZ_ROUNDS", 36))


def outcome(cli, *arguments):
    """The exit code. The runner lets any other exception through, and warnings are errors."""
    done = cli(*arguments)
    assert done.code in (0, 2)
    assert done.err.count("error: ") >= 1 if done.code else done.out
    return done.code
