//! The packages, unpacked away from the repository, and `cilc doctor`.

use cilc_tests::{Outcome, sandbox};

use crate::msbuild::{PUBLISH, project};
use crate::{GREETING, cilc, execute, tool, with_hello};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn each_package_compiles_hello_world() {
    let sandbox = with_hello();
    let mut package = sandbox.tool("bash");
    package.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/../driver/packaging/package"),
        env!("CARGO_BIN_EXE_cilc"),
        "dist",
    ]);
    Outcome::of(&mut package).succeeds();

    let prefix = format!("cilc-{VERSION}-x86_64-linux");
    tool(&sandbox, &format!("tar -xzf dist/{prefix}.tar.gz")).succeeds();
    tool(&sandbox, &format!("./{prefix}/bin/cilc run hello.dll -O0")).prints(GREETING);
    let complete = format!(". {prefix}/share/bash-completion/completions/cilc; COMP_WORDS=(cilc doc); COMP_CWORD=1");
    tool(&sandbox, &format!("bash -c '{complete}; _cilc cilc doc cilc; echo $COMPREPLY'")).prints("doctor\n");
    let page = tool(&sandbox, &format!("gzip -dc {prefix}/share/man/man1/cilc.1.gz")).succeeds().text();
    assert!(page.contains(".SH \"CILC BUILD\"") && page.contains("depfile"), "{page}");

    // The script says when it cannot make this one, which is when LLVM is not the distribution's.
    let deb = format!("dist/cilc_{VERSION}_amd64.deb");
    if sandbox.path(&deb).exists() {
        let depends = tool(&sandbox, &format!("dpkg-deb --field {deb} Depends")).succeeds().text();
        assert!(depends.contains("libllvm22") && depends.contains("libc6-dev"), "{depends}");
        let replaced = tool(&sandbox, &format!("dpkg-deb --field {deb} Replaces")).succeeds().text();
        for line in tool(&sandbox, "dpkg-query --search /usr/bin/cilc /usr/share/man/man1/cilc.1.gz").text().lines() {
            let (owner, _) = line.split_once(':').unwrap();
            assert!(owner == "cilc" || replaced.contains(owner), "dpkg would refuse to overwrite {line}");
        }
        tool(&sandbox, &format!("dpkg-deb --extract {deb} root")).succeeds();
        assert!(sandbox.read("root/usr/bin/cilc") == sandbox.read(format!("{prefix}/bin/cilc")));
    }

    let reference = format!(r#"<PackageReference Include="Cilc" Version="{VERSION}" />"#);
    sandbox.write("App/App.csproj", project("<OutputType>Exe</OutputType>", &reference));
    sandbox.write("App/App.cs", r#"System.Console.WriteLine("Hello, World!");"#);
    let mut publish = sandbox.tool(&format!("{PUBLISH} App -o out"));
    Outcome::of(publish.env("RestoreSources", sandbox.path("dist"))).succeeds();
    execute(&sandbox, "out/App").prints(GREETING);
    assert!(
        String::from_utf8_lossy(&sandbox.read("App/obj/Release/net10.0/cilc/arguments.rsp")).contains("tools/cilc")
    );
}

#[test]
fn doctor_says_what_it_found_and_how_to_get_the_rest() {
    let sandbox = sandbox!();
    let report = cilc(&sandbox, "doctor").succeeds_quietly().text();
    assert!(report.contains("Microsoft.NETCore.App/10.0.") && report.contains("LLVM       22."), "{report}");
    assert!(!report.contains("missing"), "{report}");

    let bare = Outcome::of(sandbox.cilc("doctor").env("PATH", "").env("DOTNET_ROOT", "."));
    let report = bare.fails_with("CILC1205", &["framework and the linker"]).text();
    assert!(report.contains("fix: install the .NET 10 SDK") && report.contains("apt install gcc"), "{report}");
}
