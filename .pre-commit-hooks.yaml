- id: dip-lint
  name: dip lint
  description: Lint Dippin workflows, and apply the safe fixes
  entry: dip lint --fix
  language: rust
  files: \.dip$
  require_serial: true

- id: dip-fmt
  name: dip fmt
  description: Format Dippin workflows
  entry: dip fmt --write
  language: rust
  files: \.dip$
  require_serial: true
