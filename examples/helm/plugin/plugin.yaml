# Helm 4 takes a post-renderer only as a plugin. This one runs addon-resolver from the PATH.
apiVersion: v1
type: postrenderer/v1
name: addon-resolver
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: addon-resolver
      args: [rewrite]
