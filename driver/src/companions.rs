//! The files that a build writes about its output: a library's header, the licence notices and the depfile.

use std::path::{Path, PathBuf};

use crate::cli::BuildArguments;
use crate::diagnostics::Result;
use crate::input::Input;
use crate::output::{Mode, Output};
use crate::{depfile, library};

pub struct Companions {
    header: Option<(PathBuf, Output)>,
    notices: Option<Output>,
    rule: Option<Output>,
}

/// Each is there if it was asked for.
pub struct Texts {
    pub header: Option<String>,
    pub notices: Option<String>,
}

impl Companions {
    /// Checks the destinations before the time is spent on compiling. `output` is the executable or library.
    pub fn prepare(arguments: &BuildArguments, input: &Input, output: &Path) -> Result<Self> {
        let prepare = |path: Option<&Path>| path.map(|path| Output::prepare(path, input.path())).transpose();
        let default_header = || arguments.emit.is_library().then(|| library::header_path(input, output));
        let header_path = arguments.header.clone().or_else(default_header);
        Ok(Self {
            rule: prepare(arguments.depfile.as_deref())?,
            notices: prepare(arguments.notices.as_deref())?,
            header: prepare(header_path.as_deref())?.zip(header_path).map(|(output, path)| (path, output)),
        })
    }

    pub fn header_path(&self) -> Option<&Path> {
        self.header.as_ref().map(|(path, _)| path.as_path())
    }

    /// `target` is that of the depfile's rule. Write it afterwards, so that it is never older than its companions.
    pub fn write(&self, texts: &Texts, target: &Path) -> Result<()> {
        let header = self.header.as_ref().map(|(_, output)| output).zip(texts.header.as_ref());
        for (output, text) in header.into_iter().chain(self.notices.as_ref().zip(texts.notices.as_ref())) {
            output.write(text.as_bytes(), Mode::Plain)?;
        }
        self.rule.iter().try_for_each(|rule| rule.write(&depfile::rule(target), Mode::Plain))
    }
}
