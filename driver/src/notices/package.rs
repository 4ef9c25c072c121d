//! The notices of the NuGet packages and the loose assemblies that a program uses.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use super::notice::Notice;
use crate::diagnostics::{Code, Error, Result};
use crate::frontend::Application;
use crate::input::{Package, assembly_attribute, list, listed_packages, read_text};
use crate::output::directory_of;

pub fn notices(application: &Application) -> Result<Vec<Notice>> {
    let Application { types, files, .. } = application;
    let is_foreign = |&assembly: &_| {
        !types.is_framework(assembly)
            && !application.is_own(assembly)
            && types.assembly_identity(assembly).culture.is_empty()
    };
    let used = types.loaded_assemblies().filter(is_foreign);
    let mut unclaimed: BTreeMap<_, _> = used.map(|it| (types.assembly_name(it).to_lowercase(), it)).collect();

    let mut notices = Vec::new();
    for package in listed_packages(&application.path)? {
        let claimed = package.assemblies.iter().filter_map(|name| unclaimed.remove(&name.to_lowercase())).count();
        if claimed > 0 || package.has_native_files {
            notices.push(of_package(&package)?);
        }
    }
    for (name, assembly) in unclaimed {
        let [major, minor, build, _] = types.assembly_identity(assembly).version;
        let mut notice = Notice::new(format!("{}.dll {major}.{minor}.{build}", types.assembly_name(assembly)));
        notice.facts.extend(assembly_attribute(types.image(assembly), "AssemblyCopyrightAttribute").map(str::to_owned));
        // A licence in the application's directory would be the application's.
        let directory = files.get(&name).map(|path| directory_of(path));
        notice.add_files_from(directory.filter(|&directory| directory != directory_of(&application.path)))?;
        notices.push(notice);
    }
    Ok(notices)
}

fn of_package(package: &Package) -> Result<Notice> {
    let mut notice = Notice::new(format!("{} {} (NuGet package)", package.name, package.version));
    let Some(directory) = package.directory.as_deref().filter(|directory| directory.is_dir()) else {
        notice.gap = Some("the package is not in NuGet's cache; restore the project, or set NUGET_PACKAGES".to_owned());
        return Ok(notice);
    };
    notice.add_files_from([directory])?;
    if let Some(manifest) = list(directory)?.iter().find(|path| path.extension() == Some("nuspec".as_ref())) {
        read_manifest(manifest, &mut notice)?;
    }
    Ok(notice)
}

fn read_manifest(path: &Path, notice: &mut Notice) -> Result<()> {
    let text = read_text(path).map_err(|cause| Error::unreadable(path, cause))?;
    let document = roxmltree::Document::parse(&text).map_err(|cause| {
        Error::about(Code::Unreadable, path, format!("is not valid: {cause}"))
            .help("delete the package, and restore it again")
    })?;
    let element = |name: &str| document.descendants().find(|node| node.tag_name().name() == name);
    let value = |name: &str| Some(element(name)?.text()?.trim());
    notice.facts.extend(value("authors").map(|authors| format!("Authors: {authors}")));
    notice.facts.extend(value("copyright").map(str::to_owned));

    match (element("license").and_then(|licence| licence.attribute("type")), value("license")) {
        (Some("file"), Some(name)) => {
            let name = name.replace('\\', "/");
            // A package must not be able to copy other files of this machine into what is published.
            let is_inside =
                Path::new(&name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            let file = directory_of(path).join(&name);
            if is_inside && file.is_file() {
                notice.add_file(&file)?;
            } else {
                notice.gap = Some(format!("the package lacks its licence file, {name}"));
            }
        }
        (_, Some(expression)) if notice.has_file("licen") => notice.facts.push(format!("Licence: {expression}")),
        (_, Some(expression)) => notice.licence = Some(expression.to_owned()),
        (_, None) if notice.has_file("licen") => {}
        (_, None) => {
            notice.gap = value("licenseUrl").map(|url| format!("the package only links to its licence: {url}"))
        }
    }
    Ok(())
}
