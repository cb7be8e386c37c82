"""What a reader of `diff`'s report meets, and in which order."""

import yaml

from tests.cluster.releases import Fleet
from tests.support.flux import NUMBER, add_cluster, plain_object, widget_crd
from tests.support.samples import crd, manifest, release


def test_a_pass_says_safe_and_names_what_is_deleted(prod):
    (prod / "apps/one.yaml").write_text(plain_object("ConfigMap", "a", "default"))
    for form, start in (("text", "Safe. "), ("markdown", "✅ **Safe. ")):
        output = prod.text("diff", "--format", form)
        assert output.startswith(start)
        assert output.index("Checked ") < output.index("change deletes") < output.rindex("Widget")


def test_one_cause_is_one_finding_with_a_row_for_each_file(prod):
    add_cluster(prod, "test")
    objects = [manifest({"colour": "red"}, name=f"w{number}") for number in range(40)]
    prod.write("apps/one.yaml", "---\n".join(objects[:20]))
    for number, text in enumerate(objects[20:]):
        prod.write(f"apps/w{number}.yaml", text)
    prod.commit()
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER))
    output = prod.text("diff", expect=1)
    assert output.startswith("Unsafe. ") and len(output.splitlines()) < 30
    assert (output.count("error ["), output.count("apps/one.yaml")) == (1, 1)
    assert "(in prod, test)" in output and "and 11 more" in output
    assert prod.text("diff", "--verbose", expect=1).count("apps/w") == 20


def test_chart_that_is_out_of_reach_is_unknown_in_the_table(repo, upstream):
    fleet = Fleet(repo, upstream)
    fleet.publish({"templates/a.yaml": plain_object("ConfigMap", "a")})
    fleet.release()
    fleet.release(name="other")
    repo.commit()
    fleet.release("2.0.0")
    output = repo.text("diff", "--format", "markdown", expect=1)
    assert "**Unknown. " in output and "| 1.0.0 → 2.0.0 | unknown | unknown |" in output
    assert "the index has no chart `other`" in output and "validate" not in output
    assert "not-built" not in repo.run("audit").rules()


def test_changed_object_that_no_cluster_builds_is_named(prod):
    prod.write("spare/two.yaml", manifest({"size": "big"}, name="two"))
    assert "no cluster builds it: Widget default/two in spare/two.yaml" in prod.text("diff")


def test_crd_saved_from_a_cluster_equals_its_file(repo):
    saved = yaml.safe_load(widget_crd())
    saved["metadata"] |= {"uid": "1", "resourceVersion": "7", "generation": 1}
    saved["spec"] |= {"conversion": {"strategy": "None"}}
    saved["spec"]["names"] |= {"listKind": "WidgetList", "singular": "widget"}
    saved["status"] = {"storedVersions": ["v1"]}
    repo.write("live.yaml", yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [saved]}))
    repo.write("new.yaml", widget_crd())
    report = repo.run("diff", "--old", "live.yaml", "--new", "new.yaml").json
    assert (report["summary"], report["findings"]) == ("Safe. No CRD changed.", [])


def test_folder_of_clones_is_not_built_for_named_bundles(prod, tmp_path):
    (tmp_path / "old.yaml").write_text(widget_crd())
    (tmp_path / "new.yaml").write_text(widget_crd(size=NUMBER))
    bundles = ("diff", "--old", "old.yaml", "--new", "new.yaml")
    assert prod.run(*bundles, cwd="..").json["checked"] == 0
    assert prod.run(*bundles, "--manifests", "repo/apps", cwd="..", expect=1).json["checked"] == 1


def test_add_says_when_no_cluster_applies_the_folder(prod, upstream):
    upstream[release()] = crd("gadget")
    assert prod.run("add", release(), "--to", "spare").rules() == {"unapplied"}
    assert prod.run("add", release(), "--to", "infra/more").rules() == set()
