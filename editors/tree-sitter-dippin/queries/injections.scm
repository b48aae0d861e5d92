(field key: (key) @_key value: (block) @injection.content
  (#eq? @_key "command")
  (#set! injection.language "bash")
  (#set! injection.include-children))

(field key: (key) @_key value: (block) @injection.content
  (#eq? @_key "response_schema")
  (#set! injection.language "json")
  (#set! injection.include-children))
