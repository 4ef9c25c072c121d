//! `cilc notices`, which reads each component's licence from where that is installed.

use cilc_tests::{Outcome, dotnet, sandbox};

use crate::{cilc, tool, with_hello};

#[track_caller]
fn contains(text: &str, present: &[&str], absent: &[&str]) {
    let wrong = present.iter().filter(|it| !text.contains(*it)).chain(absent.iter().filter(|it| text.contains(*it)));
    assert_eq!(Vec::from_iter(wrong), [&""; 0], "in:\n{text}");
}

#[test]
fn the_framework_and_the_runtime_have_theirs() {
    let sandbox = with_hello();
    sandbox.symlink("net/shared/Microsoft.NETCore.App/10.0.7", &dotnet::framework());
    let notices =
        |flags: &str| cilc(&sandbox, &format!("notices hello.dll --framework net {flags}")).succeeds_quietly().text();
    let closed =
        ["Microsoft.NETCore.App 10.0.7", "Rust standard library", "gimli", "lz4_flex", "Permission is hereby granted"];
    contains(
        &notices(""),
        &[&closed[..], &[".NET Foundation", "INCOMPLETE: this copy of .NET"]].concat(),
        &["cranelift-bitset"],
    );

    sandbox.write("net/LICENSE.txt", "The terms of this .NET");
    sandbox.write("net/ThirdPartyNotices.txt", "The terms of its parts");
    contains(&notices(""), &["The terms of this .NET", "The terms of its parts"], &["this copy of .NET", "cilc tést"]);
    contains(&notices("--open"), &[&closed[..], &["cranelift-bitset"]].concat(), &["no licence was found"]);

    cilc(&sandbox, "build hello.dll --framework net --emit ir --notices hello.txt").succeeds_quietly();
    assert_eq!(sandbox.read("hello.txt"), notices("").as_bytes());
}

#[test]
fn packages_and_static_libraries_have_theirs_if_they_are_used() {
    let sandbox = sandbox!();
    let packages = [
        ("Filed", r#"<license type="file">docs\terms.txt</license>"#),
        ("Named", r#"<license type="expression">MIT</license><copyright>Copyright Named Ltd</copyright>"#),
        ("Linked", "<licenseUrl>https://linked.example/terms</licenseUrl>"),
        ("Escaping", r#"<license type="file">../../../secret.txt</license>"#),
        ("Unused", r#"<license type="expression">MIT</license>"#),
    ];
    let (mut targets, mut libraries) = (Vec::new(), Vec::new());
    for (name, metadata) in packages {
        sandbox.write(
            format!("packages/{name}/1.0/{name}.nuspec"),
            format!("<package><metadata>{metadata}</metadata></package>"),
        );
        let asset = if name == "Filed" || name == "Unused" {
            format!(r#""runtime": {{ "{name}.dll": {{}} }}"#)
        } else {
            r#""native": { "lib.so": {} }"#.to_owned()
        };
        targets.push(format!(r#""{name}/1.0": {{ {asset} }}"#));
        libraries.push(format!(r#""{name}/1.0": {{ "type": "package", "path": "{name}/1.0" }}"#));
    }
    let (targets, libraries) = (targets.join(","), libraries.join(","));
    let deps = format!(
        r#"{{ "runtimeTarget": {{ "name": "net" }}, "targets": {{ "net": {{ {targets} }} }}, "libraries": {{ {libraries} }} }}"#
    );
    sandbox.write("app.deps.json", deps);
    sandbox.write("packages/Filed/1.0/docs/terms.txt", "The terms of Filed");
    sandbox.write("packages/Filed/1.0/THIRD-PARTY-NOTICES.TXT", "The parts of Filed");
    sandbox.write("secret.txt", "Not for publishing");
    sandbox.csharp("Filed.dll", &["-target:library"], "public class Filed { public static int Number; }");
    sandbox.csharp("app.dll", &["-r:Filed.dll"], "return Filed.Number;");
    sandbox.write("vendor/COPYING", "The terms of the archive");
    sandbox.write("vendor/build/README", "");
    tool(&sandbox, "ar rc vendor/build/libvendor.a").succeeds();

    let mut command = sandbox.cilc("notices app.dll --link vendor/build/libvendor.a --link-arg -lm");
    let text = Outcome::of(command.env("NUGET_PACKAGES", "packages")).succeeds_quietly().text();
    let present = [
        "The terms of Filed",
        "The parts of Filed",
        "Licence: MIT\nCopyright Named Ltd",
        "INCOMPLETE: the package only links to its licence: https://linked.example/terms",
        "libvendor.a (linked statically)",
        "The terms of the archive",
    ];
    contains(&text, &present, &["Unused", "Not for publishing", "libm."]);
}
