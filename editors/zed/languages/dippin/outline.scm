(workflow "workflow" @context name: (_) @name) @item
(node kind: (_) @context name: (_) @name) @item
(parallel "parallel" @context name: (_) @name) @item
(fan_in "fan_in" @context name: (_) @name) @item
(input name: (_) @name) @item
