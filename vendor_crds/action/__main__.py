from vendor_crds.action.steps import main
from vendor_crds.cli import prepare_process
from vendor_crds.exiting import exit_with

prepare_process()
exit_with(main())
