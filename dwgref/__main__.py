"""``python -m dwgref``."""

from dwgref.cli.commands import main

raise SystemExit(main())
