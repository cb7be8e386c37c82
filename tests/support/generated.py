"""The files at the project's root that come from the package. `make generate` writes them."""

from tests.support.needs import PROJECT
from vendor_crds.onboarding import renovate_setup, setup_files
from vendor_crds.renovate import our_config

ONCE_SYNCED = """\
      # setup/crds ships pins only, and has nothing to check before its first sync.
      - if: hashFiles('setup/**/vendor-crds.lock') != ''
        uses: ./
"""


def generated():
    update, check = (setup_files.workflow(name, "./") for name in setup_files.WORKFLOWS)
    return {
        "renovate.json": renovate_setup.render_json(our_config.config()),
        "default.json": renovate_setup.render_json(our_config.preset()),
        ".github/workflows/vendor-crds-update.yml": update,
        ".github/workflows/vendor-crds-check.yml": check.replace("      - uses: ./\n", ONCE_SYNCED),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (PROJECT / name).write_text(text)
