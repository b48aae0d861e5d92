-- Shows the server the unsaved text of prompts, scripts and dip.toml. Attaching it to those buffers
-- would take over their keys and their formatting.

local shared = {}

local function notify(method, document)
  for _, client in ipairs(vim.lsp.get_clients({ name = "dip" })) do
    client:notify(method, { textDocument = document })
  end
end

local function share(buffer)
  local is_wanted = vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].modified
  if shared[buffer] and not is_wanted then
    notify("textDocument/didClose", { uri = shared[buffer] })
  end
  shared[buffer] = is_wanted and vim.uri_from_bufnr(buffer) or nil
  if is_wanted then
    local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n") .. "\n"
    notify("textDocument/didOpen", { uri = shared[buffer], languageId = "text", version = 0, text = text })
  end
end

local function watch(buffer)
  local is_due = false
  local function soon()
    if not is_due then
      is_due = true
      vim.defer_fn(function()
        is_due = false
        share(buffer)
      end, 150)
    end
  end
  vim.api.nvim_buf_attach(buffer, false, { on_lines = soon, on_detach = soon })
  vim.api.nvim_create_autocmd("BufWritePost", { buffer = buffer, callback = soon })
end

return watch
