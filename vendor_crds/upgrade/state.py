"""Which custom resources can be deleted and made again at no loss."""

from __future__ import annotations

from vendor_crds.kube.built_in import is_built_in
from vendor_crds.model.resources import OWNER_KINDS, Resource

# Configuration that a controller only reads, or from which it derives what it can derive again.
_STATELESS = {
    "monitoring.coreos.com": (
        "ServiceMonitor PodMonitor Probe PrometheusRule ScrapeConfig AlertmanagerConfig"
    ),
    "operator.victoriametrics.com": (
        "VMServiceScrape VMPodScrape VMNodeScrape VMStaticScrape VMScrapeConfig VMProbe VMRule"
    ),
    "monitoring.googleapis.com": "PodMonitoring ClusterPodMonitoring Rules",
    "monitoring.grafana.com": "PodLogs",
    "grafana.integreatly.org": "GrafanaDashboard GrafanaDatasource",
    "gateway.networking.k8s.io": (
        "HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute ReferenceGrant BackendTLSPolicy"
    ),
    "gateway.envoyproxy.io": "BackendTrafficPolicy ClientTrafficPolicy SecurityPolicy",
    "traefik.io": "IngressRoute IngressRouteTCP IngressRouteUDP Middleware ServersTransport",
    "traefik.containo.us": "IngressRoute IngressRouteTCP IngressRouteUDP Middleware",
    "networking.istio.io": "VirtualService DestinationRule ServiceEntry Sidecar EnvoyFilter",
    "security.istio.io": "AuthorizationPolicy PeerAuthentication RequestAuthentication",
    "cilium.io": "CiliumNetworkPolicy CiliumClusterwideNetworkPolicy",
    "cert-manager.io": "Certificate Issuer ClusterIssuer",
    "external-secrets.io": "ExternalSecret SecretStore ClusterSecretStore",
    "autoscaling.k8s.io": "VerticalPodAutoscaler",
    "keda.sh": "ScaledObject TriggerAuthentication",
    "snapshot.storage.k8s.io": "VolumeSnapshotClass",
}


def may_hold_state(resource: Resource) -> bool:
    """Whether it is a custom resource whose operator may delete something along with it."""
    group = resource.group
    # What an owner holds is followed object by object.
    is_owner = resource.key[:2] in OWNER_KINDS
    is_listed = resource.kind in _STATELESS.get(group, "").split()
    return not (is_built_in(group) or is_owner or resource.is_flux or is_listed)
