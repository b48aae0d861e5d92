// Line ends, indentation and blocks. Every token but block text is empty and is found by looking
// ahead, so comments and blank lines are left for the grammar to skip.

#include <string.h>

#include "tree_sitter/alloc.h"
#include "tree_sitter/parser.h"

enum Token { NEWLINE, INDENT, DEDENT, BLOCK_START, BLOCK_TEXT, RECOVERING };

// The grammar nests three deep: workflow, section or node, input or branch.
enum { MAX_DEPTH = 8 };

typedef struct {
  uint32_t depth;
  uint32_t widths[MAX_DEPTH];
} Scanner;

static bool is_blank(int32_t c) { return c == ' ' || c == '\t' || c == '\r'; }

static bool at_line_end(TSLexer *lexer) { return lexer->lookahead == '\n' || lexer->eof(lexer); }

static void advance(TSLexer *lexer) { lexer->advance(lexer, false); }

static bool emit(TSLexer *lexer, enum Token token) {
  lexer->result_symbol = token;
  return true;
}

// From a line end to the next line that is not blank, whose width it returns. 0 at the end of the file.
static uint32_t next_line(TSLexer *lexer) {
  uint32_t width = 0;
  for (; is_blank(lexer->lookahead) || lexer->lookahead == '\n'; advance(lexer)) {
    width = lexer->lookahead == '\n' ? 0 : width + 1;
  }
  return lexer->eof(lexer) ? 0 : width;
}

static uint32_t next_code_line(TSLexer *lexer) {
  uint32_t width = next_line(lexer);
  while (lexer->lookahead == '#') {
    while (!at_line_end(lexer)) advance(lexer);
    width = next_line(lexer);
  }
  return width;
}

// Whether the `$` ahead starts a `reference`. It moves past what it reads.
static bool reads_reference(TSLexer *lexer) {
  static const char *const NAMESPACES[] = {"ctx", "graph", "params", "inputs", "stack"};
  char name[8] = {0};
  advance(lexer);
  if (lexer->lookahead != '{') return false;
  advance(lexer);
  for (size_t i = 0; i + 1 < sizeof name && lexer->lookahead >= 'a' && lexer->lookahead <= 'z'; i++) {
    name[i] = (char)lexer->lookahead;
    advance(lexer);
  }
  for (size_t i = 0; lexer->lookahead == '.' && i < sizeof NAMESPACES / sizeof *NAMESPACES; i++) {
    if (strncmp(name, NAMESPACES[i], sizeof name) != 0) continue;
    while (!at_line_end(lexer) && lexer->lookahead != '}' && lexer->lookahead != '\r') advance(lexer);
    return lexer->lookahead == '}';
  }
  return false;
}

// Text up to a reference, or up to the last line that is wider than the block's key.
static bool scan_block(TSLexer *lexer, uint32_t key_width) {
  for (bool has_text = false;; has_text = true) {
    lexer->mark_end(lexer);
    if (at_line_end(lexer) || lexer->lookahead == '\r') {
      if (next_line(lexer) <= key_width) return emit(lexer, has_text ? BLOCK_TEXT : NEWLINE);
    } else if (lexer->lookahead != '$') {
      advance(lexer);
    } else if (reads_reference(lexer)) {
      return has_text && emit(lexer, BLOCK_TEXT);
    }
  }
}

bool tree_sitter_dippin_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid) {
  Scanner *scanner = payload;
  uint32_t current = scanner->widths[scanner->depth];
  if (valid[BLOCK_TEXT] && !valid[RECOVERING]) return scan_block(lexer, current);

  lexer->mark_end(lexer);
  while (is_blank(lexer->lookahead)) advance(lexer);
  if (!at_line_end(lexer)) return false;

  if (valid[BLOCK_START] && !valid[RECOVERING] && next_line(lexer) > current) {
    lexer->mark_end(lexer);
    return emit(lexer, BLOCK_START);
  }
  if (valid[NEWLINE]) {
    // After an error the parser takes only tokens that move it on, and picks up again at this one.
    if (valid[RECOVERING]) {
      if (lexer->eof(lexer)) return false;
      advance(lexer);
      lexer->mark_end(lexer);
    }
    return emit(lexer, NEWLINE);
  }

  uint32_t width = next_code_line(lexer);
  if (valid[INDENT] && width > current && scanner->depth + 1 < MAX_DEPTH) {
    scanner->widths[++scanner->depth] = width;
    return emit(lexer, INDENT);
  }
  if (valid[DEDENT] && width < current) {
    scanner->widths[scanner->depth--] = 0;
    return emit(lexer, DEDENT);
  }
  return false;
}

void *tree_sitter_dippin_external_scanner_create(void) { return ts_calloc(1, sizeof(Scanner)); }

void tree_sitter_dippin_external_scanner_destroy(void *payload) { ts_free(payload); }

unsigned tree_sitter_dippin_external_scanner_serialize(void *payload, char *buffer) {
  memcpy(buffer, payload, sizeof(Scanner));
  return sizeof(Scanner);
}

void tree_sitter_dippin_external_scanner_deserialize(void *payload, const char *buffer, unsigned length) {
  memset(payload, 0, sizeof(Scanner));
  if (length == sizeof(Scanner)) memcpy(payload, buffer, length);
}
