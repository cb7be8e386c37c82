import sys

from vendor_crds.action.steps import main
from vendor_crds.cli import prepare_process

prepare_process()
sys.exit(main())
