//! Reads the words, numbers and punctuation of one line.

use std::str::FromStr;

use super::is_name_character;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub problem: String,
}

pub type Result<T = ()> = std::result::Result<T, ParseError>;

/// A place in a line. A copy of it can look ahead, or report an error at an earlier place.
#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    line_number: usize,
    line: &'t str,
    /// Never starts with a space or a comment.
    rest: &'t str,
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'t> Cursor<'t> {
    /// A cursor at the start of each line that has more than a comment.
    pub fn lines(text: &'t str) -> impl Iterator<Item = Cursor<'t>> {
        text.trim_start_matches('\u{feff}').lines().zip(1..).filter_map(|(line, line_number)| {
            let mut cursor = Cursor { line_number, line, rest: line };
            cursor.advance(0);
            (!cursor.is_at_end()).then_some(cursor)
        })
    }

    fn advance(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        if self.rest.starts_with("//") {
            (self.line, self.rest) = (&self.line[..self.line.len() - self.rest.len()], "");
        }
        taken
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'t str {
        self.advance(self.rest.find(|character| !accepts(character)).unwrap_or(self.rest.len()))
    }

    pub fn error(&self, problem: impl Into<String>) -> ParseError {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() + 1;
        ParseError { line: self.line_number, column, problem: problem.into() }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        self.error(match self.rest.split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{found}`"),
            None => format!("expected {what}, found the end of the line"),
        })
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn expect_end(&self) -> Result {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn starts_with(&self, text: &str) -> bool {
        self.rest.starts_with(text)
    }

    /// Steps over the token if it is next. A word does not match the start of a longer one.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_whole = |after: &str| !(token.ends_with(is_word_character) && after.starts_with(is_word_character));
        let is_next = self.rest.strip_prefix(token).is_some_and(is_whole);
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Empty if none is next.
    pub fn word(&mut self) -> &'t str {
        self.take_while(is_word_character)
    }

    /// A word, which may have the signs and points of a number in it.
    pub fn literal(&mut self) -> &'t str {
        self.take_while(|character| is_word_character(character) || "+-.".contains(character))
    }

    /// Gives the next word to `read`, and fails at that word if `read` gives nothing.
    pub fn word_as<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Result<T> {
        let start = *self;
        read(self.word()).ok_or_else(|| start.expected(what))
    }

    pub fn keyword<T: FromStr>(&mut self, what: &str) -> Result<T> {
        self.word_as(what, |word| word.parse().ok())
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let start = *self;
        self.literal().parse().map_err(|_| start.expected("a number that fits"))
    }

    pub fn string(&mut self) -> Result<String> {
        let inside = self.rest.strip_prefix('"').ok_or_else(|| self.expected("a string"))?;
        let (mut text, mut characters) = (String::new(), inside.chars());
        loop {
            match characters.next() {
                Some('"') => break,
                Some('\\') => text.extend(characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
                Some(character) => text.push(character),
                None => return Err(self.error("the string has no end")),
            }
        }
        self.advance(self.rest.len() - characters.as_str().len());
        Ok(text)
    }

    pub fn symbol_name(&mut self) -> Result<String> {
        self.expect("@")?;
        if self.starts_with("\"") {
            return self.string();
        }
        match self.take_while(is_name_character) {
            "" => Err(self.expected("a name")),
            name => Ok(name.to_owned()),
        }
    }

    pub fn parenthesized<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let item = item(self)?;
        self.expect(")").map(|()| item)
    }

    /// One or more items, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items between two brackets.
    pub fn bracketed<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.starts_with(close) { Vec::new() } else { self.list(item)? };
        self.expect(close).map(|()| items)
    }
}
