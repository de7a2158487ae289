global:
  imageOverrides:
    agent: quay.io/ocm/agent:v1
proxy:
  image: {repository: quay.io/ocm/proxy, tag: "1.10"}
exporter:
  image: {registry: quay.io, repository: ocm/exporter, tag: "2.0", digest: ""}
greeting: hello
