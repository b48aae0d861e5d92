-- Drives a headless Neovim that has flow.dip open. It exits with 1 at the first failure.

local flow = vim.api.nvim_get_current_buf()

local function wait(what, holds)
  assert(vim.wait(20000, holds, 10), "gave up waiting until " .. what)
  print("ok: " .. what)
end

local function text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

local function diagnostic(code)
  return vim.iter(vim.diagnostic.get(flow)):find(function(it)
    return it.code == code
  end)
end

local function check()
  wait("the server is attached", function()
    return #vim.lsp.get_clients({ bufnr = flow, name = "dip" }) == 1
  end)
  local client = vim.lsp.get_clients({ bufnr = flow })[1]

  local parser = vim.treesitter.get_parser(flow)
  assert(not parser:parse(true)[1]:root():has_error())
  assert(vim.treesitter.get_captures_at_pos(flow, 5, 3)[1].capture == "keyword")
  print("ok: tree-sitter colours the file")

  vim.api.nvim_buf_set_lines(flow, 18, 19, true, { "    Check -> Don" })
  wait("a misspelt node is reported where it stands", function()
    local found = diagnostic("DIP003")
    return found and found.lnum == 18 and found.col == 13 and found.end_col == 16
  end)

  vim.api.nvim_win_set_cursor(0, { 19, 15 })
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local offer = vim.iter(client:request_sync("textDocument/completion", params, 20000).result.items):find(function(it)
    return it.label == "Done"
  end)
  offer.textEdit.range["end"].character = 16
  vim.lsp.util.apply_text_edits({ offer.textEdit }, flow, client.offset_encoding)
  wait("completing the name clears the report", function()
    return text(flow):find("Check %-> Done$") and not diagnostic("DIP003")
  end)

  vim.api.nvim_win_set_cursor(0, { 6, 9 })
  vim.lsp.buf.rename("Draft")
  wait("a rename reaches the edges and the prompt file", function()
    return text(flow):find("Draft %-> Check") and text(vim.fn.bufadd("done.md")):find("node.Draft.", 1, true)
  end)
  assert(not text(flow):find("Plan"))

  local settings = vim.fn.bufadd("dip.toml")
  vim.fn.bufload(settings)
  vim.api.nvim_buf_set_lines(settings, 0, -1, true, { "nonsense" })
  wait("an unsaved dip.toml counts", function()
    return diagnostic("DIP000")
  end)
  vim.api.nvim_buf_delete(settings, { force = true })
  wait("it stops counting when it is thrown away", function()
    return not diagnostic("DIP000")
  end)
end

local ok, failure = xpcall(check, debug.traceback)
print(ok and "" or failure .. "\n" .. vim.inspect(vim.diagnostic.get()))
vim.cmd(ok and "qall!" or "cquit 1")
