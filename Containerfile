# vendor-crds with kubectl, for `vendor-crds apply`. Add your CRDs in an image built on this one:
#   FROM your-build-of-this-file
#   COPY setup/crds /crds
FROM registry.k8s.io/kubectl:v1.34.3 AS kubectl

# Debian rather than Alpine, since google-re2 has no musl wheel.
FROM python:3.13-slim
COPY --from=kubectl /bin/kubectl /usr/local/bin/kubectl
COPY pyproject.toml README.md LICENSE /source/
COPY vendor_crds /source/vendor_crds
RUN pip install --no-cache-dir /source && rm -r /source
# For a kustomization with patches, since a pod should not have to download a program.
ENV VENDOR_CRDS_PROGRAMS=/opt/programs
RUN python -m vendor_crds.programs kustomize
# kubectl keeps its cache in the home folder.
ENV HOME=/tmp
USER 65532:65532
ENTRYPOINT ["vendor-crds"]
CMD ["apply", "/crds"]
