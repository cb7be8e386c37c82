"""Valid objects of Kubernetes' own kinds, with fields laid over them."""

from tests.support.samples import dump
from vendor_crds.kube.values import merged


def built_in(api_version, kind, name, *layers, namespace="shop"):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata}
    for layer in layers:
        body = merged(body, layer)
    return dump(body)


def pod(**container):
    return {"containers": [{"name": "main", "image": "shop:1", **container}]}


def deployment(name, spec=None, app="shop", metadata=None, **container):
    template = {"metadata": {"labels": {"app": app}}, "spec": pod(**container)}
    own = {"selector": {"matchLabels": {"app": app}}, "template": template}
    layers = {"spec": own}, {"spec": spec or {}, "metadata": metadata or {}}
    return built_in("apps/v1", "Deployment", name, *layers)


def job(name, image, metadata=None, **spec):
    spec["template"] = {"spec": pod(image=image) | {"restartPolicy": "Never"}}
    return built_in("batch/v1", "Job", name, {"spec": spec, "metadata": metadata or {}})


def service(name, **spec):
    return built_in("v1", "Service", name, {"spec": {"ports": [{"port": 80}], **spec}})


def claim(name, size="1Gi", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return built_in("v1", "PersistentVolumeClaim", name, {"spec": spec})


def storage_class(name, **fields):
    fields["provisioner"] = "acme.example/disk"
    return built_in("storage.k8s.io/v1", "StorageClass", name, fields, namespace=None)
