//! `cilc asm`: finds methods (`selection`), gets their code (`compilation`), and writes the listing.

mod arguments;
mod compilation;
mod selection;

use std::io;

use anstream::AutoStream;
use cilc_listing::model::{Listing, Method, Note};
use cilc_listing::render;
use cilc_program::Roots;
use cilc_types::MethodId;
use clap::ColorChoice;

pub use self::arguments::AsmArguments;
use self::arguments::{Cost, Format};
use self::selection::Selector;
use crate::diagnostics::{Code, Error, Result};
use crate::frontend::Application;
use crate::input::Input;
use crate::output::{Mode, Output};
use crate::timings::Timings;

pub fn run(arguments: &AsmArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let input = Input::classify(&arguments.program.input)?;
    let output = Output::prepare(&arguments.output, input.path())?;
    let application = Application::open(&input, &arguments.program, &mut timings)?;

    // A page or a guard with no pattern is about the whole input.
    if arguments.methods.is_empty() && arguments.format != Format::Html && arguments.deny.is_empty() {
        return output.write(index(&application, arguments.format).as_bytes(), Mode::Plain);
    }
    let has_entry_point = application.types.entry_point(application.input).is_some();
    let program = has_entry_point.then(|| application.analyze(Roots::EntryPoint, false, &mut timings)).transpose()?;
    let selected = select(&Selector::new(&application, program.as_ref()), arguments)?;
    let methods = compilation::list(&application, program, &selected, arguments, &mut timings)?;
    timings.report();

    let verdict = require_code(&methods, arguments).and_then(|()| deny(&methods, &arguments.deny));
    let options = arguments.program.options();
    let flags = format!("-{:?} --cpu {}", options.opt_level, options.cpu);
    let listing = Listing { input: input.path().display().to_string(), flags, methods };
    let text = match (arguments.format, &listing.methods[..]) {
        (Format::Text, [old, new]) if arguments.diff.is_some() => verdict.clone().map(|()| render::diff(old, new))?,
        (Format::Text, _) => render::text(&listing, arguments.parts()),
        (Format::Json, _) => render::json(listing, arguments.parts()),
        (Format::Html, _) => render::html(listing, arguments.parts()),
    };
    let is_plain = arguments.format == Format::Text && !wants_color(arguments.color, &output);
    let text = if is_plain { anstream::adapter::strip_str(&text).to_string() } else { text };
    output.write(text.as_bytes(), Mode::Plain)?;
    verdict
}

fn index(application: &Application, format: Format) -> String {
    let methods = cilc_listing::select::definitions(&application.types, application.input);
    let names = methods.map(|method| application.types.method_display(method));
    match format {
        Format::Json => format!("{:#}\n", serde_json::Value::from_iter(names)),
        _ => names.map(|name| name + "\n").collect(),
    }
}

fn select(selector: &Selector, arguments: &AsmArguments) -> Result<Vec<MethodId>> {
    match &arguments.diff {
        Some(other) => Ok(vec![selector.only(&arguments.methods)?, selector.only(std::slice::from_ref(other))?]),
        None if arguments.methods.is_empty() => selector.all(&["*".to_owned()]),
        None => selector.all(&arguments.methods),
    }
}

/// A comparison or a guard must not pass for lack of anything to look at.
fn require_code(methods: &[Method], arguments: &AsmArguments) -> Result<()> {
    let needs_all = arguments.diff.is_some() || !arguments.deny.is_empty() && !arguments.methods.is_empty();
    match methods.iter().find(|method| needs_all && method.code.is_none()) {
        None => Ok(()),
        Some(method) => {
            Err(Error::new(Code::NoMethod, format!("{} is generic, and has no code to examine", method.name))
                .help("give its type arguments in the pattern, as in 'Sum<int>'"))
        }
    }
}

/// What happens only on the way to a throw is not part of the hot code.
fn deny(methods: &[Method], denied: &[Cost]) -> Result<()> {
    let is_denied = |note: &&Note| !note.on_throw_path && denied.iter().any(|cost| cost.covers(note.kind));
    let offences = methods.iter().flat_map(|method| {
        method.notes.iter().filter(is_denied).map(|note| {
            let place = note.place().map(|place| format!(", {place}")).unwrap_or_default();
            format!("\n  {}{place}: {}", method.name, note.text)
        })
    });
    match offences.collect::<String>() {
        offences if offences.is_empty() => Ok(()),
        offences => Err(Error::new(Code::Denied, format!("the code contains what --deny forbids:{offences}"))),
    }
}

fn wants_color(choice: ColorChoice, output: &Output) -> bool {
    match choice {
        ColorChoice::Auto => {
            matches!(output, Output::Standard) && AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
        }
        choice => choice == ColorChoice::Always,
    }
}
