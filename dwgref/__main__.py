"""``python -m dwgref``."""

from dwgref.app.cli import main

raise SystemExit(main())
