//! Parses each command list and gathers its simple commands.

use std::ops::Range;

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoFileRedirectKind, IoRedirect,
};
use brush_parser::{ParseError, ParserOptions, SourceSpan, Token};

use super::lexer::{Lexed, List};
use super::{Command, Script, SyntaxError, Word, words};

pub(crate) fn read(source: &str, lexed: &Lexed) -> Result<Script, SyntaxError> {
    let mut script = Script {
        bash_syntax: lexed.bashisms.clone(),
        has_arithmetic: lexed.has_arithmetic,
        ..Script::default()
    };
    let options = ParserOptions::default();
    for (index, list) in lexed.lists.iter().enumerate() {
        let program = brush_parser::parse_tokens(&list.tokens, &options)
            .map_err(|error| explain(source, list, &error))?;
        let mut walk = Walk { source, tokens: &list.tokens, script: &mut script };
        for commands in &program.complete_commands {
            walk.list(commands, index + 1 == lexed.lists.len());
        }
    }
    Ok(in_source_order(script))
}

fn explain(source: &str, list: &List, error: &ParseError) -> SyntaxError {
    let reported = match error {
        ParseError::ParsingNear(position) => {
            list.tokens.partition_point(|token| range(token.location()).start < position.index)
        }
        _ => list.tokens.len(),
    };
    // The parser stops one token past a word that closes nothing.
    let is_stray = |&at: &usize| {
        let parses = |tokens| brush_parser::parse_tokens(tokens, &ParserOptions::default()).is_ok();
        let closers = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
        closers.contains(&list.tokens[at].to_str())
            && parses(&list.tokens[..at])
            && !parses(&list.tokens[..=at])
    };
    let near = list.tokens.get(reported.checked_sub(1).filter(is_stray).unwrap_or(reported));
    match near {
        Some(token) => {
            let span = range(token.location());
            let message = match source[span.clone()].lines().next() {
                None | Some("") => "the line ends too early".into(),
                Some(text) => format!("`{text}` is not expected here"),
            };
            SyntaxError { span, message }
        }
        None => {
            let end = source[..list.end].trim_end().len();
            SyntaxError { span: end..end, message: "the command ends before it is complete".into() }
        }
    }
}

fn in_source_order(mut script: Script) -> Script {
    let starts: Vec<usize> = script.commands.iter().map(|command| command.span.start).collect();
    script.commands.sort_by_key(|command| command.span.start);
    for stage in script.pipelines.iter_mut().flatten().flatten() {
        *stage = script.commands.partition_point(|command| command.span.start < starts[*stage]);
    }
    script.pipelines.sort_by_key(|stages| stages.iter().flatten().next().copied());
    script
}

struct Walk<'a> {
    source: &'a str,
    tokens: &'a [Token],
    script: &'a mut Script,
}

impl Walk<'_> {
    fn list(&mut self, list: &ast::CompoundList, stdout: bool) {
        for (_, pipeline) in list.0.iter().flat_map(|item| &item.0) {
            let last = pipeline.seq.len().saturating_sub(1);
            let (mut stages, mut spans) = (Vec::new(), Vec::new());
            for (index, stage) in pipeline.seq.iter().enumerate() {
                let known = self.script.commands.len();
                stages.push(self.stage(stage, stdout && index == last));
                if last > 0
                    && let inside @ [first, ..] = &self.script.commands[known..]
                {
                    spans.push(first.span.start..inside[inside.len() - 1].span.end);
                }
            }
            self.script.pipelines.push(stages);
            self.script.pipes.extend((last > 0).then_some(spans));
        }
    }

    fn stage(&mut self, stage: &ast::Command, stdout: bool) -> Option<usize> {
        let (compound, redirects) = match stage {
            ast::Command::Simple(simple) => return self.simple(simple, stdout),
            ast::Command::Compound(compound, redirects) => (compound, redirects),
            ast::Command::Function(function) => {
                self.script.functions.push(function.fname.value.clone());
                (&function.body.0, &function.body.1)
            }
            ast::Command::ExtendedTest(..) => return None,
        };
        self.compound(
            compound,
            stdout && !redirects.iter().flat_map(|list| &list.0).any(diverts_stdout),
        );
        None
    }

    fn compound(&mut self, compound: &CompoundCommand, stdout: bool) {
        let lists = match compound {
            CompoundCommand::BraceGroup(group) => vec![&group.list],
            CompoundCommand::Subshell(subshell) => vec![&subshell.list],
            CompoundCommand::ForClause(clause) => vec![&clause.body.list],
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::CaseClause(clause) => {
                clause.cases.iter().flat_map(|item| &item.cmd).collect()
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).collect()
            }
            // The lexer hands these over as plain words.
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::ArithmeticForClause(_)
            | CompoundCommand::Coprocess(_) => vec![],
        };
        lists.into_iter().for_each(|list| self.list(list, stdout));
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, stdout: bool) -> Option<usize> {
        let prefix = simple.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = simple.suffix.iter().flat_map(|suffix| &suffix.0);
        let arguments = suffix.clone().filter_map(|item| match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(word),
            _ => None,
        });
        let words: Vec<Word> = simple
            .word_or_name
            .iter()
            .chain(arguments)
            .filter_map(|word| self.word(word))
            .collect();
        let items = prefix.chain(suffix);
        let diverted = items
            .clone()
            .any(|item| matches!(item, Item::IoRedirect(redirect) if diverts_stdout(redirect)));
        let spans = items
            .filter_map(|item| self.item_span(item))
            .chain(words.first().map(|word| word.span.clone()));
        let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        self.script.commands.push(Command { span, words, reaches_stdout: stdout && !diverted });
        Some(self.script.commands.len() - 1)
    }

    fn word(&self, word: &ast::Word) -> Option<Word> {
        let span = range(word.loc.as_ref()?);
        let text = &self.source[span.clone()];
        Some(Word { span, text: text.into(), literal: words::literal(text) })
    }

    fn item_span(&self, item: &Item) -> Option<Range<usize>> {
        let (word, tokens_before) = match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => (word, 0),
            Item::IoRedirect(IoRedirect::File(fd, _, target)) => {
                (target_word(target)?, 1 + usize::from(fd.is_some()))
            }
            Item::IoRedirect(IoRedirect::HereString(fd, word)) => {
                (word, 1 + usize::from(fd.is_some()))
            }
            Item::IoRedirect(IoRedirect::OutputAndError(word, _)) => (word, 1),
            Item::IoRedirect(IoRedirect::HereDocument(..)) | Item::ProcessSubstitution(..) => {
                return None;
            }
        };
        let span = range(word.loc.as_ref()?);
        let index = self.tokens.partition_point(|token| token.location().start.index < span.start);
        Some(self.tokens[index.checked_sub(tokens_before)?].location().start.index..span.end)
    }
}

fn target_word(target: &ast::IoFileRedirectTarget) -> Option<&ast::Word> {
    match target {
        ast::IoFileRedirectTarget::Filename(word) | ast::IoFileRedirectTarget::Duplicate(word) => {
            Some(word)
        }
        _ => None,
    }
}

fn diverts_stdout(redirect: &IoRedirect) -> bool {
    use IoFileRedirectKind::{Append, Clobber, DuplicateOutput, Write};
    matches!(
        redirect,
        IoRedirect::OutputAndError(..)
            | IoRedirect::File(None | Some(1), Write | Append | Clobber | DuplicateOutput, _)
    )
}

fn range(span: &SourceSpan) -> Range<usize> {
    span.start.index..span.end.index
}
