"""Every CEL function, evaluated by us and by a real kube-apiserver.

Each rule fails, and its message shows the value of one expression. So the values are compared, and
not only the verdicts. An expression that errs leaves the rule's plain message.
"""

import json
import os
import random
import re

import pytest

from tests.support.cluster import CRDS
from tests.support.samples import crd_body, version
from tests.validation import cel_generator
from vendor_crds.validation.cel.runtime import interpreter, macros

SEED = int(os.environ.get("CEL_SEED", "0"))
OBJECTS = 40
# A 1.34 server runs these in a stored CRD, but refuses them in a new one. test_cel.py has them.
STORED_ONLY = {"slice", "reverse", "sort", "sortBy", "distinct", "flatten", "lists.range"}


def showing(number, expression):
    shown = f"'#{number} %s'.format([[dyn({expression})]])"
    return {"rule": f"{number} < 0", "message": f"#{number} errs", "messageExpression": shown}


def values_in(messages):
    return dict(re.findall(r"#(\d+) (errs|\[.*\])", "\n".join(messages)))


@pytest.mark.slow
@pytest.mark.parametrize("topic", cel_generator.EXPRESSIONS)
def test_values_agree_with_the_server(repo, cluster, topic):
    expressions = cel_generator.expressions(topic)
    schema = {
        "type": "object",
        "properties": cel_generator.properties(),
        "x-kubernetes-validations": [showing(*numbered) for numbered in enumerate(expressions)],
    }
    crd = crd_body("probe", version(spec=schema), group=f"{topic}.example")
    answer = cluster.apply(CRDS, crd)
    assert answer.ok, answer.json()["message"]
    path = f"/apis/{topic}.example/v1/namespaces/default/{crd['spec']['names']['plural']}"
    cluster.wait_until_served(path)
    repo.write("crds/probe.json", json.dumps(crd))
    dice, asked = random.Random(SEED), {}
    for number in range(OBJECTS):
        body = {
            "apiVersion": f"{topic}.example/v1",
            "kind": crd["spec"]["names"]["kind"],
            "metadata": {"name": f"n{number}"},
            "spec": cel_generator.spec(dice, topic, number),
        }
        repo.write(f"objects/{number}.json", json.dumps(body, ensure_ascii=False))
        causes = cluster.request("POST", path, json=body).json()["details"]["causes"]
        asked[f"objects/{number}.json"] = body["spec"], values_in(c["message"] for c in causes)
    findings = repo.run("validate", "--crds", "crds", "objects", expect=1).findings("cel-failed")
    cluster.request("DELETE", f"{CRDS}/{crd['metadata']['name']}")
    differences, answered = [], set()
    for file, (spec, theirs) in asked.items():
        ours = values_in(finding["message"] for finding in findings if finding["file"] == file)
        assert len(theirs) == len(expressions)
        for number, value in theirs.items():
            expression = expressions[int(number)]
            answered |= {expression} if value != "errs" else set()
            if ours.get(number) != value:
                read = {name: spec[name] for name in re.findall(r"self\.([a-z]+)", expression)}
                differences.append(f"{expression} {read}: {value!a}, not {ours.get(number)!a}")
    assert not differences, "\n".join(sorted(set(differences)))
    assert set(expressions) - answered <= {"self.time.getDate(self.b)"}


def test_the_generator_calls_every_function():
    written = " ".join(" ".join(cel_generator.expressions(t)) for t in cel_generator.EXPRESSIONS)
    names = [name for name in (*interpreter.OVERLOADS, *macros.MACROS) if name[0].isalpha()]
    assert {name for name in names if f"{name}(" not in written} == STORED_ONLY
