vim.filetype.add({ extension = { dip = "dippin" } })
vim.lsp.enable("dip")

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
  pattern = { "*.md", "*.txt", "*.sh", "*.test.json", "dip.toml" },
  callback = function(event)
    require("dippin_unsaved")(event.buf)
  end,
})

vim.api.nvim_create_user_command("DipBuildParser", function()
  local plugin = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h")
  local source = vim.fs.joinpath(plugin, "..", "tree-sitter-dippin", "src")
  local parsers = vim.fs.joinpath(vim.fn.stdpath("data"), "site", "parser")
  vim.fn.mkdir(parsers, "p")
  local output = vim.fs.joinpath(parsers, "dippin.so")
  local compile = { vim.env.CC or "cc", "-O2", "-shared", "-fPIC", "-I.", "parser.c", "scanner.c", "-o", output }
  local result = vim.system(compile, { cwd = source }):wait()
  assert(result.code == 0, result.stderr)
  vim.notify("Built " .. output .. ". Restart Neovim to use it.")
end, { desc = "Compile the tree-sitter parser for .dip files" })
