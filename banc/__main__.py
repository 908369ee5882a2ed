"""`python -m banc`, for when the environment's scripts are not on the PATH."""

from banc.cli import main

raise SystemExit(main())
