"""A throwaway etcd and kube-apiserver, and what it says of Kubernetes' own kinds."""
