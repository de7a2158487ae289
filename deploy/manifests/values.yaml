# The values from which `make generate` renders addon-resolver.yaml. No key is ever
# rendered: make the Secret addon-resolver-tls yourself.
tls:
  source: secret
