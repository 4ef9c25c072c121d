//! Opens the files of `--profile-use`. A profile only makes a program faster, so a bad one does not stop the build.

use std::path::PathBuf;
use std::sync::LazyLock;

use cilc_profile::Profile;
use cilc_program::{Analysis, Profiling, Staleness};

use crate::cli::ProgramArguments;
use crate::diagnostics::{Code, Error, Result, warn};
use crate::input::read_text;
use crate::output::{Mode, Output};

const REMEDY: &str = "build with --profile-generate, and run that program to record it again";

/// What the framework does in most programs. `./dev train` writes it.
pub static FRAMEWORK: LazyLock<Profile> = LazyLock::new(|| {
    let mut profile = Profile::default();
    profile.add_file(include_str!("../framework.profile")).expect("`cilc distill` wrote it");
    profile
});

/// The sum of the files. One that is there but cannot be used is left out, after a warning.
pub fn open(paths: &[PathBuf]) -> Result<Option<Profile>> {
    let (mut profile, mut is_usable) = (Profile::default(), false);
    for path in paths {
        let text = read_text(path).map_err(|cause| {
            Error::unreadable(path, cause)
                .help("to record a profile, build with --profile-generate and run the program")
        })?;
        match profile.add_file(&text) {
            Ok(()) => is_usable = true,
            Err(damage) => warn(Code::DamagedProfile, path, &format!("{damage}; building without it"), REMEDY),
        }
    }
    Ok(is_usable.then_some(profile))
}

pub fn mode<'a>(arguments: &ProgramArguments, profile: Option<&'a Profile>) -> Profiling<'a> {
    if arguments.profile_generate { Profiling::Generate } else { profile.map_or(Profiling::Off, Profiling::Use) }
}

pub fn warn_if_stale(arguments: &ProgramArguments, analysis: &Analysis) {
    let (Some(path), Some(Staleness { recorded, usable })) = (arguments.profile_use.first(), analysis.stale_profile)
    else {
        return;
    };
    let which = if arguments.profile_use.len() == 1 { "is a stale profile" } else { "or another profile is stale" };
    let predicate = format!("{which}: the program, the framework or cilc has changed since it was recorded");
    warn(Code::StaleProfile, path, &format!("{predicate}; using {usable} of its {recorded} functions"), REMEDY);
}

/// Prints the framework's profile, given two of each training program: of a whole run, and then of a brief one.
pub fn distill(paths: &[PathBuf]) -> Result<()> {
    let programs = paths.chunks(1).filter_map(|path| open(path).transpose()).collect::<Result<Vec<_>>>()?;
    Output::Standard.write(cilc_profile::distill(programs.as_chunks().0).to_text().as_bytes(), Mode::Plain)
}
