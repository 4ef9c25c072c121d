//! Opens the file of `--profile-use`. A profile only makes a program faster, so a bad one does not stop the build.

use std::path::Path;

use cilc_program::{Analysis, Profile, Profiling, Staleness};

use crate::cli::ProgramArguments;
use crate::diagnostics::{Code, Error, Result, warn};
use crate::input::read_text;

const REMEDY: &str = "build with --profile-generate, and run that program to record it again";

/// `None`, after a warning, if the file is there but cannot be used.
pub fn open(path: &Path) -> Result<Option<Profile>> {
    let text = read_text(path).map_err(|cause| {
        Error::unreadable(path, cause).help("to record a profile, build with --profile-generate and run the program")
    })?;
    let parsed = Profile::parse(&text);
    Ok(parsed
        .inspect_err(|damage| warn(Code::DamagedProfile, path, &format!("{damage}; building without it"), REMEDY))
        .ok())
}

pub fn mode<'a>(arguments: &ProgramArguments, profile: Option<&'a Profile>) -> Profiling<'a> {
    if arguments.profile_generate { Profiling::Generate } else { profile.map_or(Profiling::Off, Profiling::Use) }
}

pub fn warn_if_stale(arguments: &ProgramArguments, analysis: &Analysis) {
    let (Some(path), Some(Staleness { recorded, usable })) = (&arguments.profile_use, analysis.stale_profile) else {
        return;
    };
    let predicate =
        "is a stale profile: the program, its flags, the framework or cilc has changed since it was recorded";
    warn(Code::StaleProfile, path, &format!("{predicate}; using {usable} of its {recorded} functions"), REMEDY);
}
