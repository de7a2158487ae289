openapiOptions:
  file:
    - file: addonresolver/v1/fleet.proto
      option:
        info:
          title: addon-resolver
          description: Which image an Open Cluster Management addon runs on a cluster, and whether to install it there.
          version: v1
          license: {name: Apache-2.0}
