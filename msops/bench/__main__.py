"""Entry point of ``python -m msops.bench``."""

import sys

from .cli import main

sys.exit(main())
