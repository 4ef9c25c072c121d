//! Prints errors and warnings, in the form that the user chose. Every message of cilc's own passes through here.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::Write as _;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::diagnostics::{Code, Error, Result};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Messages")]
pub struct ReportArguments {
    /// How to print errors and warnings
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    message_format: Format,

    /// Leave out these warnings, such as CILC2002,CILC2003; other tools' codes are ignored
    #[arg(long, global = true, value_name = "CODES", value_delimiter = ',')]
    no_warn: Vec<String>,

    /// Fail if there is a warning
    #[arg(long, global = true)]
    warnings_as_errors: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// With the remedy on lines of its own
    #[default]
    Human,
    /// One line each, since MSBuild keeps only the first
    Msbuild,
    /// One JSON object per line
    Json,
}

/// Its fields are those of `--message-format json`.
#[derive(Serialize)]
pub struct Message {
    pub severity: Severity,
    pub code: String,
    pub message: String,
    pub location: Option<Location>,
    pub help: Option<String>,
    /// What makes a method reachable, root first.
    pub chain: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

struct Reporter {
    format: Format,
    silenced: BTreeSet<String>,
    warnings_are_errors: bool,
}

static REPORTER: OnceLock<Reporter> = OnceLock::new();
static PROMOTED_WARNINGS: AtomicUsize = AtomicUsize::new(0);
static TRANSCRIPT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub fn configure(arguments: &ReportArguments) {
    REPORTER.get_or_init(|| Reporter::new(arguments));
}

fn reporter() -> &'static Reporter {
    REPORTER.get_or_init(|| Reporter::new(&ReportArguments::default()))
}

impl Reporter {
    fn new(arguments: &ReportArguments) -> Self {
        Self {
            format: arguments.message_format,
            silenced: arguments.no_warn.iter().map(|code| code.trim().to_uppercase()).collect(),
            warnings_are_errors: arguments.warnings_as_errors,
        }
    }
}

/// Prints what has been rendered already, or what another tool said.
pub fn relay(text: &[u8]) {
    TRANSCRIPT.lock().unwrap_or_else(PoisonError::into_inner).extend(text);
    std::io::stderr().write_all(text).ok();
}

/// All that has been printed about the program.
pub fn transcript() -> Vec<u8> {
    TRANSCRIPT.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// The flags that make another cilc treat warnings as this one does.
pub fn flags() -> Vec<String> {
    let Reporter { format, silenced, warnings_are_errors } = reporter();
    let format = format.to_possible_value().filter(|_| *format != Format::default());
    let format = format.map(|format| format!("--message-format={}", format.get_name()));
    let silenced = silenced.iter().map(|code| format!("--no-warn={code}"));
    silenced.chain(format).chain(warnings_are_errors.then(|| "--warnings-as-errors".to_owned())).collect()
}

/// Ends the command if a warning has been printed as an error. Call it before writing any output.
pub fn check_warnings() -> Result<()> {
    match PROMOTED_WARNINGS.load(Ordering::Relaxed) {
        0 => Ok(()),
        count => Err(Error::new(Code::WarningsAsErrors, format!("warnings are treated as errors, and {count} arose"))
            .help("correct them, or name their codes with --no-warn")),
    }
}

impl Message {
    pub fn new(severity: Severity, code: Code, message: String) -> Self {
        Self { severity, code: code.to_string(), message, location: None, help: None, chain: Vec::new() }
    }

    pub fn print(mut self) {
        let reporter = reporter();
        if self.severity == Severity::Warning {
            if reporter.silenced.contains(&self.code) {
                return;
            }
            // It is not about the program, so it neither fails the build nor goes into the transcript.
            if self.code == Code::RemoteCache.to_string() {
                return eprintln!("{}", self.render(reporter.format));
            }
            if reporter.warnings_are_errors {
                self.severity = Severity::Error;
                PROMOTED_WARNINGS.fetch_add(1, Ordering::Relaxed);
            }
        }
        relay(format!("{}\n", self.render(reporter.format)).as_bytes());
    }

    /// As it would be printed.
    pub fn rendered(&self) -> String {
        self.render(reporter().format)
    }

    fn render(&self, format: Format) -> String {
        match format {
            Format::Human => self.text(),
            Format::Msbuild => self.text().lines().map(str::trim).collect::<Vec<_>>().join(" "),
            Format::Json => serde_json::to_string(self).expect("a message is plain data"),
        }
    }

    /// Its first line is in the form that MSBuild and editors parse.
    fn text(&self) -> String {
        let origin = match &self.location {
            Some(Location { file, line, column }) => format!("{file}({line},{column})"),
            None => "cilc".to_owned(),
        };
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        let mut text = format!("{origin}: {severity} {}: {}", self.code, self.message);
        for (index, step) in self.chain.iter().enumerate() {
            let label = if index == 0 { "reachable from" } else { "->" };
            write!(text, "\n  {label:>14} {step}").expect("a string accepts any text");
        }
        text.extend(self.help.iter().map(|help| format!("\n  help: {help}")));
        text
    }
}
