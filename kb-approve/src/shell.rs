//! Every simple command in a script, wherever it stands, with its quotes removed.
//! Nothing is expanded: a variable stays as `$name`.

use anyhow::{Result, anyhow};
use brush_parser::ast::{self, *};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub words: Vec<String>,
    /// The files that its output is redirected to.
    pub writes: Vec<String>,
    /// A here-document or here-string on its stdin.
    pub here: Option<String>,
    pub is_piped_to: bool,
    /// A download reaches it through a pipe, or through a substitution.
    pub is_fed_a_download: bool,
}

impl Call {
    /// Without its directory.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    pub fn args(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    fn downloads(&self) -> bool {
        self.words
            .iter()
            .any(|word| ["curl", "wget"].contains(&word.rsplit('/').next().unwrap_or_default()))
    }
}

pub fn calls(script: &str) -> Result<Vec<Call>> {
    let mut walk = Walk(Vec::new());
    walk.script(script)?;
    Ok(walk.0)
}

struct Walk(Vec<Call>);

impl Walk {
    fn script(&mut self, script: &str) -> Result<()> {
        let program = Parser::new(script.as_bytes(), &ParserOptions::default()).parse_program();
        program
            .map_err(|why| anyhow!("{why}"))?
            .complete_commands
            .iter()
            .try_for_each(|list| self.list(list))
    }

    fn list(&mut self, list: &CompoundList) -> Result<()> {
        for (_, pipeline) in list.0.iter().flat_map(|item| item.0.iter()) {
            let start = self.0.len();
            for command in &pipeline.seq {
                let own = self.0.len();
                let is_downloaded = self.0[start..].iter().any(Call::downloads);
                self.command(command)?;
                if own == start {
                    continue;
                }
                for call in &mut self.0[own..] {
                    call.is_piped_to = true;
                    call.is_fed_a_download |= is_downloaded;
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, command: &ast::Command) -> Result<()> {
        let start = self.0.len();
        let mut call = Call::default();
        let redirects = match command {
            Command::Simple(simple) => {
                for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
                    self.item(item, &mut call)?;
                }
                // What came before the program were assignments.
                call.words = simple
                    .word_or_name
                    .iter()
                    .map(|name| self.word(name))
                    .collect::<Result<_>>()?;
                for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
                    self.item(item, &mut call)?;
                }
                &None
            }
            Command::Compound(body, redirects)
            | Command::Function(FunctionDefinition {
                body: FunctionBody(body, redirects), ..
            }) => {
                self.compound(body)?;
                redirects
            }
            Command::ExtendedTest(test, redirects) => {
                self.text(&test.to_string())?;
                redirects
            }
        };
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut call)?;
        }
        call.is_fed_a_download = self.0[start..].iter().any(Call::downloads);
        self.0.push(call);
        Ok(())
    }

    fn compound(&mut self, command: &CompoundCommand) -> Result<()> {
        use CompoundCommand::*;
        let (words, lists): (Vec<&Word>, Vec<&CompoundList>) = match command {
            Arithmetic(sum) => return self.text(&sum.expr.value).map(drop),
            Coprocess(coprocess) => return self.command(&coprocess.body),
            ArithmeticForClause(clause) => {
                for sum in
                    [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten()
                {
                    self.text(&sum.value)?;
                }
                (vec![], vec![&clause.body.list])
            }
            BraceGroup(BraceGroupCommand { list, .. }) | Subshell(SubshellCommand { list, .. }) => {
                (vec![], vec![list])
            }
            ForClause(clause) => {
                (clause.values.iter().flatten().collect(), vec![&clause.body.list])
            }
            WhileClause(clause) | UntilClause(clause) => (vec![], vec![&clause.0, &clause.1.list]),
            CaseClause(clause) => (
                clause
                    .cases
                    .iter()
                    .flat_map(|case| &case.patterns)
                    .chain([&clause.value])
                    .collect(),
                clause.cases.iter().flat_map(|case| &case.cmd).collect(),
            ),
            IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                (vec![], elses.chain([&clause.condition, &clause.then]).collect())
            }
        };
        words.into_iter().try_for_each(|word| self.word(word).map(drop))?;
        lists.into_iter().try_for_each(|list| self.list(list))
    }

    fn item(&mut self, item: &CommandPrefixOrSuffixItem, call: &mut Call) -> Result<()> {
        use CommandPrefixOrSuffixItem::*;
        match item {
            IoRedirect(redirect) => self.redirect(redirect, call)?,
            Word(word) | AssignmentWord(_, word) => call.words.push(self.word(word)?),
            ProcessSubstitution(_, inner) => self.list(&inner.list)?,
        }
        Ok(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, call: &mut Call) -> Result<()> {
        use IoFileRedirectTarget::*;
        match redirect {
            IoRedirect::File(_, IoFileRedirectKind::Read, Filename(file)) => drop(self.word(file)?),
            IoRedirect::File(_, _, Filename(file) | Duplicate(file))
            | IoRedirect::OutputAndError(file, _) => call.writes.push(self.word(file)?),
            IoRedirect::File(_, _, ProcessSubstitution(_, inner)) => self.list(&inner.list)?,
            IoRedirect::File(_, _, Fd(_)) => {}
            IoRedirect::HereString(_, word) => call.here = Some(self.word(word)?),
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                call.here = Some(self.text(&here.doc.value)?)
            }
            IoRedirect::HereDocument(_, here) => call.here = Some(here.doc.value.clone()),
        }
        Ok(())
    }

    fn word(&mut self, word: &Word) -> Result<String> {
        self.pieces(&word.value, &word::parse(&word.value, &ParserOptions::default())?)
    }

    /// Text in which substitutions count and quotes do not.
    fn text(&mut self, text: &str) -> Result<String> {
        self.pieces(text, &word::parse_heredoc(text, &ParserOptions::default())?)
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource]) -> Result<String> {
        use WordPiece::*;
        let mut plain = String::new();
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index).unwrap_or_default();
            plain += &match piece {
                Text(text) | SingleQuotedText(text) | AnsiCQuotedText(text) => text.clone(),
                EscapeSequence(escaped) => escaped.strip_prefix('\\').unwrap_or(escaped).into(),
                DoubleQuotedSequence(inner) | GettextDoubleQuotedSequence(inner) => {
                    self.pieces(source, inner)?
                }
                CommandSubstitution(script) | BackquotedCommandSubstitution(script) => {
                    self.script(script).map(|()| "$output".into())?
                }
                ArithmeticExpression(sum) => self.text(&sum.value).map(|_| "$number".into())?,
                ParameterExpansion(_) => {
                    self.text(written.trim_start_matches('$')).map(|_| written.into())?
                }
                TildeExpansion(_) => written.into(),
            };
        }
        Ok(plain)
    }
}
