//! The simple commands in a shell script, as far as its text tells. Nothing is expanded.

use std::{iter::Peekable, mem, str::Chars};

/// The words of each command, also of those in `$(…)`. Comments, redirections and here-documents are left out.
pub fn commands(script: &str) -> Vec<Vec<String>> {
    let mut reader = Reader {
        rest: script.chars().peekable(),
        open: Command::default(),
        outer: Vec::new(),
        delimiters: Vec::new(),
        done: Vec::new(),
    };
    while let Some(c) = reader.rest.next() {
        reader.take(c);
    }
    reader.end_command();
    reader.done
}

/// A script that is partly read.
struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    open: Command,
    /// The commands that a substitution has interrupted, each with the character that ends it.
    outer: Vec<(Command, char)>,
    /// The last lines of the here-documents that begin after this line.
    delimiters: Vec<String>,
    done: Vec<Vec<String>>,
}

/// A command that is partly read.
#[derive(Default)]
struct Command {
    words: Vec<String>,
    word: Option<String>,
    purpose: Purpose,
    in_double_quotes: bool,
}

/// What the next word is for.
#[derive(Default)]
enum Purpose {
    #[default]
    Argument,
    Redirection,
    Delimiter,
}

impl Reader<'_> {
    fn take(&mut self, c: char) {
        let ends_substitution = self.outer.last().is_some_and(|(_, end)| *end == c);
        match c {
            '\\' => self.escape(),
            '"' => {
                self.open.in_double_quotes = !self.open.in_double_quotes;
                self.open.word.get_or_insert_default();
            }
            '$' if self.rest.next_if_eq(&'(').is_some() => self.begin_substitution(')'),
            '`' if !ends_substitution => self.begin_substitution('`'),
            _ if self.open.in_double_quotes => self.push(c),
            _ if ends_substitution => self.end_substitution(),
            '\'' => {
                let quoted = self.rest.by_ref().take_while(|c| *c != '\'');
                self.open.word.get_or_insert_default().extend(quoted);
            }
            '#' if self.open.word.is_none() => while self.rest.next_if(|c| *c != '\n').is_some() {},
            '<' | '>' => self.redirect(c),
            '(' => self.begin_substitution(')'),
            ';' | '&' | '|' | ')' => self.end_command(),
            '\n' => {
                self.end_command();
                self.skip_here_documents();
            }
            ' ' | '\t' | '\r' => self.end_word(),
            _ => self.push(c),
        }
    }

    fn push(&mut self, c: char) {
        self.open.word.get_or_insert_default().push(c);
    }

    /// A backslash before a letter stays, since it is far more often part of a Windows path than an escape.
    fn escape(&mut self) {
        match self.rest.next_if(|c| !c.is_alphanumeric()) {
            Some('\n') => {}
            escaped => self.push(escaped.unwrap_or('\\')),
        }
    }

    fn redirect(&mut self, first: char) {
        // The 2 of `2>` is no argument.
        self.open.word.take_if(|word| word.parse::<u8>().is_ok());
        self.end_word();
        let mut operator = String::from(first);
        while let Some(c) = self.rest.next_if(|c| "<>&-".contains(*c)) {
            operator.push(c);
        }
        let is_here_document = operator == "<<" || operator == "<<-";
        self.open.purpose = if is_here_document { Purpose::Delimiter } else { Purpose::Redirection };
    }

    fn skip_here_documents(&mut self) {
        for delimiter in mem::take(&mut self.delimiters) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|c| *c != '\n').collect();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn begin_substitution(&mut self, end: char) {
        self.outer.push((mem::take(&mut self.open), end));
    }

    fn end_substitution(&mut self) {
        self.end_command();
        if let Some((command, _)) = self.outer.pop() {
            self.open = command;
            self.open.word.get_or_insert_default();
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.open.word.take() else { return };
        match mem::take(&mut self.open.purpose) {
            Purpose::Argument => self.open.words.push(word),
            Purpose::Delimiter => self.delimiters.push(word),
            Purpose::Redirection => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let words = mem::take(&mut self.open).words;
        if !words.is_empty() {
            self.done.push(words);
        }
    }
}
