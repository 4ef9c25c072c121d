//! The notices of .NET's shared frameworks, which each kind of installation keeps in a place of its own.

use std::path::{Path, PathBuf};

use cilc_types::AssemblyId;
use serde::Deserialize;

use super::native::debian_copyright;
use super::notice::Notice;
use crate::diagnostics::Result;
use crate::frontend::Application;
use crate::input::{assembly_attribute, list, read_text, runtime_packs};
use crate::output::directory_of;

pub fn notices(application: &Application) -> Result<Vec<Notice>> {
    let frameworks = &application.frameworks;
    let installation = frameworks.base.installation();
    let mut notices = Vec::new();
    if frameworks.base.is_bundled() {
        for pack in runtime_packs(&application.path)? {
            let mut notice = Notice::new(format!(".NET ({} {})", pack.name, pack.version));
            // The application's directory may hold its own licence, so only the package can speak for the framework.
            notice.add_files_from(pack.directory)?;
            notices.push(notice);
        }
    } else {
        let base = format!("Microsoft.NETCore.App {}", frameworks.base.version());
        let others = frameworks
            .others
            .iter()
            .map(|path| (path.as_path(), format!("{} {}", name_of(directory_of(path)), name_of(path))));
        for (directory, name) in [(frameworks.base.directory(), base)].into_iter().chain(others) {
            let mut notice = Notice::new(format!(".NET ({name})"));
            notice.add_files_from([directory])?;
            notice.add_files_from(installation.into_iter().map(Path::to_owned).chain(conda_licences(directory)))?;
            if notice.texts.is_empty() {
                debian_copyright(directory).iter().try_for_each(|path| notice.add_file(path))?;
            }
            notices.push(notice);
        }
    }
    let copyright = assembly_attribute(application.types.image(AssemblyId::CORELIB), "AssemblyCopyrightAttribute");
    // A shared framework may also be somebody else's.
    for notice in notices.iter_mut().filter(|notice| notice.component.starts_with(".NET (Microsoft.")) {
        if !notice.has_file("license") && !notice.has_file("copyright") {
            notice.licence = Some("MIT".to_owned());
            notice.facts.push("Copyright (c) .NET Foundation and Contributors".to_owned());
            notice.facts.extend(copyright.map(str::to_owned));
        }
        if !notice.has_file("thirdpartynotice") && !notice.has_file("copyright") {
            let gap = "this copy of .NET has no ThirdPartyNotices.txt; Microsoft's download of the same version has";
            notice.gap = Some(gap.to_owned());
        }
    }
    Ok(notices)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Conda leaves a package's licences where it unpacked the package, and records that place in the environment.
fn conda_licences(framework: &Path) -> Vec<PathBuf> {
    #[derive(Deserialize)]
    struct Record {
        extracted_package_dir: PathBuf,
        files: Vec<PathBuf>,
    }

    let Some(prefix) = framework.ancestors().find(|prefix| prefix.join("conda-meta").is_dir()) else {
        return Vec::new();
    };
    let records = list(&prefix.join("conda-meta")).unwrap_or_default().into_iter();
    let owner = records
        .filter(|path| name_of(path).starts_with("dotnet"))
        .filter_map(|path| serde_json::from_str::<Record>(&read_text(&path).ok()?).ok())
        .find(|record| record.files.iter().any(|file| prefix.join(file).starts_with(framework)));
    let Some(licences) = owner.map(|record| record.extracted_package_dir.join("info/licenses")) else {
        return Vec::new();
    };
    let below = list(&licences).unwrap_or_default();
    [licences].into_iter().chain(below).collect()
}
