//! What an installation has beside the binary. cilc prints each, so one that Cargo installed lacks nothing.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::Cli;
use crate::diagnostics::{Error, Result};
use crate::output::{Mode, Output};

const CMAKE_MODULE: &[u8] = include_bytes!("../packaging/cmake/CilcConfig.cmake");

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cilc", &mut script);
    Output::Standard.write(&script, Mode::Plain)
}

pub fn cmake_module() -> Result<()> {
    Output::Standard.write(CMAKE_MODULE, Mode::Plain)
}

/// One page, with a section for each command.
pub fn man_page() -> Result<()> {
    let cilc = Cli::command();
    let mut page = Vec::new();
    let mut render = || {
        let top = Man::new(cilc.clone());
        top.render_title(&mut page)?;
        top.render_name_section(&mut page)?;
        top.render_synopsis_section(&mut page)?;
        top.render_options_section(&mut page)?;
        for command in cilc.get_subcommands() {
            let man = Man::new(command.clone().bin_name(format!("cilc {}", command.get_name())));
            let mut sections = Vec::new();
            man.render_description_section(&mut sections)?;
            man.render_synopsis_section(&mut sections)?;
            man.render_options_section(&mut sections)?;
            let subsections = String::from_utf8_lossy(&sections).replace(".SH ", ".SS ");
            page.extend(format!(".SH \"CILC {}\"\n{subsections}", command.get_name().to_uppercase()).bytes());
        }
        std::io::Result::Ok(())
    };
    render().map_err(Error::internal)?;
    Output::Standard.write(&page, Mode::Plain)
}
