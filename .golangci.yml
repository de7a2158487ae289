version: "2"

run:
  timeout: 10m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/addon-resolver/addon-resolver]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocritic
    - gosec
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and their tools start programs, and read files, that they name themselves.
      - path: _test\.go|^loadtest/|^internal/test(bed|kit)/
        linters: [gosec]
      # It doesn't see that a body which came through testkit.Must is closed.
      - path: _test\.go
        linters: [bodyclose]
  settings:
    gosec:
      excludes:
        - G115 # counts and enums here are far below 2^31
        - G304 # reading the files that a user names is the job
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way; docs/architecture.md has the picture.
    depguard:
      rules:
        client:
          list-mode: strict
          files: ["**/api/client/*.go", "**/api/v1/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/addon-resolver/addon-resolver/api/v1
            - github.com/grpc-ecosystem/grpc-gateway
            - google.golang.org
        imageref:
          list-mode: strict
          files: ["**/internal/imageref/*.go", "!$test"]
          allow: [$gostd, github.com/distribution/reference]
        state:
          list-mode: strict
          files: ["**/internal/state/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/addon-resolver/addon-resolver/internal/imageref
            - k8s.io/apimachinery/pkg/labels
        resolver:
          list-mode: strict
          files: ["**/resolver/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/addon-resolver/addon-resolver/internal/imageref
            - github.com/addon-resolver/addon-resolver/internal/state
            - github.com/cespare/xxhash
            - github.com/hashicorp/golang-lru
            - k8s.io/apimachinery/pkg/labels
        leaves:
          list-mode: lax
          files: ["**/internal/manifest/*.go", "**/internal/registry/*.go", "!$test"]
          allow: [github.com/addon-resolver/addon-resolver/internal/imageref]
          deny:
            - {pkg: github.com/addon-resolver/addon-resolver, desc: only imageref lies below}
        hub:
          list-mode: lax
          files: ["**/internal/hub/*.go", "!$test"]
          allow:
            - github.com/addon-resolver/addon-resolver/api/policy
            - github.com/addon-resolver/addon-resolver/internal/imageref
            - github.com/addon-resolver/addon-resolver/internal/manifest
            - github.com/addon-resolver/addon-resolver/internal/state
          deny:
            - {pkg: github.com/addon-resolver/addon-resolver, desc: a source makes records and decides nothing}
        below-the-server:
          list-mode: lax
          files: ["**/internal/installer/*.go", "**/internal/fleet/*.go", "**/internal/auth/*.go", "!$test"]
          deny:
            - {pkg: github.com/addon-resolver/addon-resolver/server, desc: the server imports these}
            - {pkg: github.com/addon-resolver/addon-resolver/api/v1, desc: these know no transport}
        no-registry:
          list-mode: lax
          files: [$all, "!**/internal/cli/*.go", "!**/internal/registry/*.go", "!**/cmd/*/*.go", "!**/deploy/image/*.go", "!$test"]
          deny:
            - {pkg: github.com/addon-resolver/addon-resolver/internal/registry, desc: only the CLI contacts a registry}
            - {pkg: github.com/google/go-containerregistry, desc: only the CLI contacts a registry}
            - {pkg: github.com/addon-resolver/addon-resolver/internal/cli, desc: nothing lies above the CLI}
