import sys

from recallctl.cli import main

sys.exit(main())
