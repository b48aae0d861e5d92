return {
  cmd = { "dip", "lsp" },
  filetypes = { "dippin" },
  root_markers = { "dip.toml", ".git" },
}
