[(inputs) (defaults) (vars) (edges) (node) (parallel) (fan_in) (block)] @fold
