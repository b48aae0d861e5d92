// The shape of a .dip file, for highlighting, folding and text objects. It takes any field name in any
// body: `dip lsp` says which ones are wrong.

const PUNCTUATION = String.raw`\s:,()\[\]"'=!<>&|`;

const commas = (item) => seq(item, repeat(seq(",", item)));

/** The rest of a header line, and the lines indented below it. */
const body = ($, item) => seq($._newline, optional(seq($._indent, repeat1(item), $._dedent)));

export default grammar({
  name: "dippin",

  externals: ($) => [$._newline, $._indent, $._dedent, $._block_start, $._block_text, $._recovering],
  extras: ($) => [/[\s\uFEFF]/, $.comment, $.divider],
  word: ($) => $.identifier,

  rules: {
    source_file: ($) => seq(optional($.version), optional($.workflow)),

    version: ($) => seq("dip", alias($.identifier, $.number), $._newline),

    workflow: ($) => seq("workflow", field("name", $._name), body($, $._item)),

    _item: ($) => choice($.field, $.inputs, $.defaults, $.vars, $.edges, $.node, $.parallel, $.fan_in),

    inputs: ($) => seq("inputs", body($, $.input)),
    defaults: ($) => seq("defaults", body($, $.field)),
    vars: ($) => seq("vars", body($, $.field)),
    edges: ($) => seq("edges", body($, choice($.edge, $.else))),

    input: ($) => seq(field("name", $.identifier), ":", field("type", $.identifier), body($, $.field)),

    node: ($) => seq(field("kind", $.kind), field("name", $._node_id), body($, $.field)),

    kind: () => choice("agent", "human", "tool", "subgraph", "conditional", "manager_loop"),

    parallel: ($) =>
      seq(
        "parallel",
        field("name", $._node_id),
        optional(seq("->", commas(field("target", $._node_id)))),
        body($, choice($.branch, $.field)),
      ),

    branch: ($) => seq("branch", ":", field("target", $._node_id), body($, $.field)),

    fan_in: ($) =>
      seq("fan_in", field("name", $._node_id), "<-", commas(field("source", $._node_id)), body($, $.field)),

    field: ($) =>
      seq(
        field("key", $._key),
        ":",
        optional(choice(field("value", $.value), seq($._block_start, field("value", $.block)))),
        $._newline,
      ),

    // Only a quote at the very start of a value opens a string.
    value: ($) =>
      seq(choice($.string, $.reference, "$", /[^\s#"$][^\s$]*/), repeat(choice($.reference, "$", /[^\s#$][^\s$]*/))),

    block: ($) => repeat1(choice($._block_text, $.reference)),

    edge: ($) =>
      seq(
        field("from", $._node_id),
        "->",
        field("to", $._node_id),
        repeat(choice($.when, $.on, $.loop, $.attribute)),
        $._newline,
      ),

    else: ($) => seq("else", "->", field("to", $._node_id), $._newline),

    when: ($) => seq("when", $._condition),
    on: ($) => seq("on", alias($.identifier, $.literal)),
    loop: () => "loop",
    attribute: ($) => seq(field("key", $._key), ":", field("value", $._literal)),

    _condition: ($) => choice($.or, $.and, $.not, $.comparison, seq("(", $._condition, ")")),
    or: ($) => prec.left(1, seq($._condition, "or", $._condition)),
    and: ($) => prec.left(2, seq($._condition, "and", $._condition)),
    not: ($) => prec(3, seq("not", $._condition)),

    comparison: ($) =>
      seq(
        alias($.identifier, $.variable),
        optional("not"),
        field("operator", choice("=", "==", "!=", "contains", "startswith", "endswith", "in")),
        commas($._literal),
      ),

    _name: ($) => choice($.identifier, $.string),
    _node_id: ($) => choice(alias($.identifier, $.node_id), $.string),
    _key: ($) => alias($.identifier, $.key),
    _literal: ($) => choice(alias($.identifier, $.literal), $.string),

    string: ($) =>
      choice(
        seq('"', repeat(choice($.reference, token.immediate(prec(1, /([^"\\$\r\n]|\\.)+/)), "$")), '"'),
        token(prec(1, /'([^'\r\n]|'')*'/)),
      ),

    // The scanner ends block text at the same pattern.
    reference: () => /\$\{(ctx|graph|params|inputs|stack)\.[^}\r\n]*\}/,

    // A dash needs something after it, so that `A->B` has an arrow.
    identifier: () => new RegExp(`-*[^${PUNCTUATION}\\uFEFF#-](-*[^${PUNCTUATION}-])*`),

    comment: () => /#[^\r\n]*/,
    divider: () => token(prec(-1, /---+/)),
  },
});
