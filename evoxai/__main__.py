"""``python -m evoxai``."""

import sys

from evoxai.cli import main

sys.exit(main())
