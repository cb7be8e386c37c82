from vendor_crds.cli import run

run()
