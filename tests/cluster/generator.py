"""Seeded Flux repositories. Every path in them is local, so the real `flux` may build them."""

import random

from tests.support import gitops
from tests.support.samples import dump

VARIABLES = {
    "WORD": "Hello-World",
    "NUMBER": "3",
    "FLAG": "true",
    "SWITCH": "off",
    "EMPTY": "",
    "FILE": "a/b/c.tar.gz",
    "OCTAL": "0755",
    "FLOAT": "1.10",
    "LINES": "one\ntwo",
    "LIST": "[a, 1]",
    "DATE": "2024-01-02",
    "ACCENT": "héllo wörld",
    "POWER": "1e3",
}
FORMS = (
    *("${V}", "pre-${V}", "${V}${NUMBER}", "$V", "$${V}", "$$V", "$$$${V}", "a $ b"),
    *("${V=d}", "${V:=d}", "${V:-d}", "${V:+d}", "${V:?d}", "${UNSET:=7}", "${UNSET:=${V}}"),
    *("${UNSET:=}", "${#V}", "${V^}", "${V^^}", "${V,}", "${V,,}", "${V:1}", "${V:1:2}"),
    *("${V:40}", "${V#*/}", "${V##*/}", "${V%.*}", "${V%%.*}", "${V/l/L}", "${V//l/L}"),
    *("${V/#H/J}", "${V/%d/t}", "${V//l/}", "long " * 20 + "${V}", "first\n${V}\n"),
)
BROKEN_FORMS = ("${V-d}", "${V+d}", "${a.b}", "${V[@]}", "${}", "${V", "${UNSET}", "${COLON}")

# Bare YAML values that parsers disagree about.
SCALARS = (
    *("yes", "No", "on", "OFF", "y", "n", "True", "~", "null", "", "0755", "0o17", "089", "0x1F"),
    *("0b101", "1_000", "1e3", "1.0", "1.10", ".5", "5.", "+1", "-0", "1:30", "12e03", "1E+3"),
    *("2024-01-02", "2024-01-02T03:04:05Z", "2024-01-02 03:04:05", "'2024-01-02'", "2024-1-2"),
    *("9007199254740992", "123456789012345678901234567890", "=", "!!str 12", "!!float 1"),
    *("!!binary aGk=", "'yes'", '"\\u00e9\\t"', "é", "|+\n    kept\n", ">-\n    a\n    b"),
    *("{}", "[]", "[a, ~]", "{a: ~}", "{yes: 1}", "{a: 1, a: 2}", "{1: a}", ".inf", "a #note"),
)
HEAD = "apiVersion: acme.example/v1\nkind: Widget\nmetadata:\n  name: NAME\n"
ITEM = "- {apiVersion: acme.example/v1, kind: Widget, metadata: {name: NAME}}\n"
ODD_FILES = (
    HEAD + "spec:\n  first: &shared {a: 1}\n  second: *shared\n",
    HEAD + "spec:\n  first: &shared {a: 1, b: 1}\n  second:\n    <<: *shared\n    b: 2\n",
    HEAD + "spec:\n  a: &a {x: 1}\n  b: &b {x: 2, z: 2}\n  c:\n    <<: [*a, *b]\n",
    f"apiVersion: v1\nkind: List\nitems:\n{ITEM}",
    f"apiVersion: acme.example/v1\nkind: WidgetList\nitems:\n{ITEM}",
    "apiVersion: v1\nkind: List\nitems: []\n",
    HEAD.replace("Widget", "AllowList") + "spec: {a: 1}\n",
    *(
        HEAD + f"  annotations:\n    config.kubernetes.io/local-config: {value}\n"
        for value in ("'true'", "true", "'false'", "other")
    ),
    HEAD + "  annotations: {number: 1, flag: true, float: 1.10, nothing: ~}\n",
    HEAD + "  annotations: {}\n  labels: {}\n",
    HEAD + "  annotations:\n  labels:\n",
    HEAD + "  annotations: {switch: on, date: 2024-01-02}\n",
    HEAD + "  labels: {a: b}\n  creationTimestamp: null\nstatus: {}\n",
    HEAD + "  namespace: ''\n",
    f"---\n# Only a comment.\n---\n{HEAD}...\n---\n",
    f"--- # A comment.\n{HEAD}",
    f"\ufeff{HEAD}",
    f"{HEAD}spec:\n  text: |\n    a\n    b\n".replace("\n", "\r\n"),
    f"{HEAD}spec:\n  text: |\n    no line break at the end",
    '{"apiVersion": "acme.example/v1", "kind": "Widget", "metadata": {"name": "NAME"}}',
    f"{HEAD}---\n{HEAD.replace('/v1', '/v2')}",
    f"{HEAD}  namespace: one\n---\n{HEAD}  namespace: two\n",
    "",
)
# An object with no apiVersion is not among them: the controller fails, but `flux build` drops it.
BROKEN_FILES = (
    f"{HEAD}---\n{HEAD}",
    f"{HEAD}---\n{HEAD}  namespace: default\n",
    f"{HEAD}spec: [\n",
    f"{HEAD}spec: {{}}\nspec: {{}}\n",
    f"{HEAD}spec: *nowhere\n",
    f"{HEAD}spec:\n\ta: 1\n",
    "replicas: 3\n",
    "just text\n",
    "apiVersion: acme.example/v1\nkind: Widget\n",
)


def repository(seed, apps=8):
    """The files, by name."""
    return Generator(seed).repository(apps)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = gitops.root_files()

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, choices, probability=0.3):
        return {key: value for key, value in choices.items() if self.chance(probability)}

    def repository(self, apps):
        for number in range(apps):
            name = f"app{number}"
            make = self.random.choice((self.overlay, self.plain_list, self.bare_folder))
            definition = gitops.kustomization(name, f"apps/{name}", **make(f"apps/{name}"))
            if self.chance(0.3):
                self.files[f"groups/{name}/child.yaml"] = definition
                definition = gitops.kustomization(
                    f"parent{number}", f"groups/{name}", **self.parent()
                )
            self.files[f"{gitops.ROOT}/{name}.yaml"] = definition
        return self.files

    def parent(self):
        changes = {
            "targetNamespace": "from-parent",
            "nameSuffix": "-${SUFFIX:=child}",
            "commonMetadata": {"labels": {"parent": "patched"}},
            "postBuild": {"substitute": VARIABLES | {"WORD": "inherited"}},
        }
        child = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization"}
        patch = child | {"metadata": {"name": "any"}, "spec": self.some(changes, 0.5)}
        spec = {"patches": [{"patch": dump(patch), "target": {"kind": "Kustomization"}}]}
        return spec | self.some({"postBuild": {"substitute": {"SUFFIX": "given"}}}, 0.5)

    def expression(self):
        form = self.random.choice(BROKEN_FORMS if self.chance(0.02) else FORMS)
        return form.replace("V", self.random.choice(list(VARIABLES)))

    def widget(self, name):
        switch = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
        metadata = {"name": name} | self.some({"labels": switch, "annotations": switch}, 0.08)
        spec = {"size": 1, "items": ["a"]} | {f"value{n}": self.expression() for n in range(4)}
        spec |= self.some({"key-${NUMBER}": "a"})
        return dump(
            {"apiVersion": "acme.example/v1", "kind": "Widget", "metadata": metadata, "spec": spec}
        )

    def odd_file(self, name):
        if self.chance(0.5):
            return f"{HEAD}spec:\n  value: {self.random.choice(SCALARS)}\n".replace("NAME", name)
        templates = BROKEN_FILES if self.chance(0.12) else ODD_FILES
        return self.random.choice(templates).replace("NAME", name)

    def post_build(self, probability):
        substitute = VARIABLES | {"COLON": "a: b: c"} | self.some({"bad-name": "a"}, 0.02)
        return self.some({"postBuild": {"substitute": substitute}}, probability)

    def plain_list(self, folder):
        """Nothing here asks for more than a list of files, so Kustomize may be skipped."""
        self.files[f"{folder}/one.yaml"] = self.odd_file("one")
        self.files[f"{folder}/inner/two.yaml"] = self.odd_file("two")
        self.files[f"{folder}/unlisted.yaml"] = self.widget("unlisted")
        inner = self.random.choice(("kustomization.yaml", "kustomization.yml", "Kustomization"))
        self.files[f"{folder}/inner/{inner}"] = {"resources": ["two.yaml"]}
        resources = ["one.yaml", "inner", *self.some({"missing.yaml": 0, "./one.yaml": 0}, 0.03)]
        self.files[f"{folder}/kustomization.yaml"] = {"resources": resources}
        return self.post_build(0.4) | self.common_metadata()

    def bare_folder(self, folder):
        self.files[f"{folder}/widget.yaml"] = self.widget("main")
        extras = {
            "deep/er/odd.yml": self.odd_file("odd"),
            ".hidden/odd.yaml": self.odd_file("hidden"),
            "notes.txt": "Not YAML: [",
            "ignored.json": self.widget("json"),
        }
        if self.chance(0.4):
            self.base(f"{folder}/whole", "inner")
            self.files[f"{folder}/whole/unlisted.yaml"] = self.widget("unlisted")
        self.files |= {f"{folder}/{name}": text for name, text in self.some(extras, 0.4).items()}
        return self.post_build(0.8) | (self.flux_edits(folder) if self.chance(0.5) else {})

    def base(self, folder, name):
        container = {"name": "app", "image": "app:1", "envFrom": [{"configMapRef": {"name": name}}]}
        self.files[f"{folder}/deployment.yaml"] = {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name},
            "spec": {"replicas": 1, "template": {"spec": {"containers": [container]}}},
        }
        self.files[f"{folder}/widgets.yaml"] = self.widget(name)
        self.files[f"{folder}/odd.yaml"] = self.odd_file(f"{name}-odd")
        self.files[f"{folder}/settings.env"] = "MODE=fast\n# A comment.\nWORD=${WORD}\n"
        self.files[f"{folder}/conf/app.ini"] = f"[app]\nvalue = {self.expression()}\n"
        sources = {"envs": ["settings.env"], "files": ["conf/app.ini", "renamed=conf/app.ini"]}
        self.files[f"{folder}/kustomization.yaml"] = {
            "resources": ["deployment.yaml", "widgets.yaml", *self.some({"odd.yaml": 0})],
            "configMapGenerator": [{"name": name, "literals": ["A=1"], **self.some(sources, 0.5)}],
            **self.some({"namespace": "base", "commonAnnotations": {"from": "base"}}),
        }

    def patch(self):
        merge = {"apiVersion": "acme.example/v1", "kind": "Widget", "metadata": {"name": "main"}}
        operations = [
            {"op": "add", "path": "/spec", "value": {"size": 2, "added": self.expression()}},
            {"op": "add", "path": "/metadata/annotations", "value": {"only": "this"}},
            {"op": "copy", "from": "/metadata/name", "path": "/spec/copied"},
            {"op": "replace", "path": "/metadata/name", "value": "renamed"},
            {"op": "remove", "path": "/spec/size"},
        ]
        target = {"target": {"kind": "Widget", "name": "main"}}
        return self.random.choice(
            (
                {"patch": dump(merge | {"spec": {"size": None, "items": ["b"]}}), **target},
                {"patch": dump(merge | {"spec": {"patched": self.expression()}}), **target},
                {"patch": dump(merge | {"$patch": "delete"}), **target},
                {"patch": dump(merge | {"spec": {"size": 5}})},
                *({"patch": dump([operation]), **target} for operation in operations),
            )
        )

    def component(self, folder, name):
        self.files[f"{folder}/extra.yaml"] = self.widget(name)
        self.files[f"{folder}/kustomization.yaml"] = {
            "apiVersion": "kustomize.config.k8s.io/v1alpha1",
            "kind": "Component",
            "resources": ["extra.yaml"],
            **self.some({"patches": [self.patch()], "commonAnnotations": {name: "on"}}, 0.5),
        }

    def overlay(self, folder):
        self.base(f"{folder}-base", "main")
        self.component(f"{folder}-component", "own")
        name = folder.rpartition("/")[2]
        in_file = self.patch()
        self.files[f"{folder}-patches/patch.yaml"] = in_file.pop("patch")
        replacement = {
            "source": {"kind": "Deployment", "fieldPath": "metadata.name"},
            "targets": [
                {
                    "select": {"kind": "Widget"},
                    "fieldPaths": ["spec.deployment"],
                    "options": {"create": True},
                }
            ],
        }
        self.files[f"{folder}/replacement.yaml"] = replacement
        self.files[f"{folder}/transformer.yaml"] = {
            "apiVersion": "builtin",
            "kind": "LabelTransformer",
            "metadata": {"name": "labels"},
            "labels": {"transformed": "yes"},
            "fieldSpecs": [{"path": "metadata/labels", "create": True}],
        }
        self.files[f"{folder}/images.yaml"] = {
            "images": [{"kind": "Widget", "path": "spec/value0"}]
        }
        image = {"name": "app", "newName": "own/app", "newTag": "2"}
        fields = {
            "namespace": "overlay",
            "namePrefix": "own-",
            "nameSuffix": "-own",
            "labels": [{"pairs": {"tier": "web"}, "includeSelectors": self.chance(0.5)}],
            "commonLabels": {"old": "style"},
            "components": [f"../{name}-component"],
            "patches": [self.patch(), in_file | {"path": f"../{name}-patches/patch.yaml"}],
            "replacements": [self.random.choice((replacement, {"path": "replacement.yaml"}))],
            "images": [image],
            "replicas": [{"name": "main", "count": 4}],
            "configMapGenerator": [{"name": "main", "behavior": "merge", "literals": ["B=2"]}],
            "secretGenerator": [{"name": "login", "literals": ["password=generated"]}],
            "generatorOptions": {"disableNameSuffixHash": True},
            "transformers": ["transformer.yaml"],
            "configurations": ["images.yaml"],
        }
        body = {"resources": [f"../{name}-base"], **self.some(fields, 0.25)}
        self.files[f"{folder}/kustomization.yaml"] = body
        return self.post_build(0.7) | self.flux_edits(folder)

    def flux_edits(self, folder):
        self.component(f"{folder}-flux", "flux")
        # Flux 2.8 replaces an image's entry, and later ones merge it. Whole entries suit both.
        pins = ({"newTag": "3"}, {"digest": f"sha256:{'a' * 64}"})
        edits = {
            "targetNamespace": "target",
            "namePrefix": "flux-",
            "nameSuffix": "-flux",
            "images": [{"name": "app", "newName": "flux/app", **self.random.choice(pins)}],
            "patches": [self.patch()],
            "components": [f"../{folder.rpartition('/')[2]}-flux"],
        }
        return self.some(edits) | self.common_metadata()

    def common_metadata(self):
        marks = {"labels": {"tier": "common"}, "annotations": {"note": "${WORD}"}}
        return self.some({"commonMetadata": self.some(marks, 0.7)})
