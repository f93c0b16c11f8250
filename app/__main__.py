import sys

from forgetcheck.cli import main

sys.exit(main())
