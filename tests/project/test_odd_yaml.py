"""What Kustomize reads and libyaml does not."""

from tests.support.samples import crd, release, source


def test_colon_at_the_end_of_a_flow_value_in_a_kustomization(repo, upstream):
    upstream[release()] = crd()
    first = 'commonAnnotations: {a: b:, "c":}\n'
    repo.declare(source())
    repo.write("kustomization.yaml", first + repo.read())
    repo.run("sync")
    assert repo.read().startswith(first)
    assert repo.vendored()


def test_colon_at_the_end_of_a_flow_value_in_a_manifest(prod):
    head = "apiVersion: acme.example/v1\nkind: Widget\nmetadata: {name: one}\n"
    prod.write("apps/one.yaml", head + "spec: {size: b:}\n")
    finding = prod.run("validate", expect=1).one("type-mismatch")
    assert '"b:"' in finding["message"]
    assert finding["line"] == 4
