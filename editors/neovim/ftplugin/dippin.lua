vim.bo.commentstring = "# %s"
vim.bo.expandtab = true
vim.bo.shiftwidth = 2

-- Without the parser, the server's semantic tokens still colour the file.
if vim.treesitter.language.add("dippin") then
  vim.treesitter.start()
end
