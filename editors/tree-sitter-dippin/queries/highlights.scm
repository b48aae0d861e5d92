; Neovim, Helix and Zed all know these capture names. A later pattern wins.

["dip" "workflow" "inputs" "defaults" "vars" "edges" "parallel" "fan_in" "when" "on" "else"] @keyword
[(kind) (loop)] @keyword
["and" "or" "not" "contains" "startswith" "endswith" "in"] @keyword.operator

["->" "<-" "=" "==" "!="] @operator
[":" ","] @punctuation.delimiter
["(" ")"] @punctuation.bracket

[(comment) (divider)] @comment
[(value) (string)] @string
[(literal) (number)] @constant
(node_id) @function
(variable) @variable.parameter

(workflow name: (_) @type)
(input name: (_) @variable.parameter type: (_) @type.builtin)

((value) @constant
  (#match? @constant "^(true|false|[0-9][0-9.hmsun]*)$"))

(field key: (key) @_key value: (value) @function
  (#any-of? @_key
    "start" "exit" "retry_target" "fallback_target" "fallback_retry_target" "restart_target" "on_failure"))

(field key: (key) @_key value: (block) @string
  (#not-any-of? @_key "command" "response_schema"))

[(key) "branch"] @attribute
(vars (field key: (_) @variable.parameter))
(reference) @variable.parameter
