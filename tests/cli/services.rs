//! An ASP.NET Core service, published as its template's user would, gives every response that it does on `dotnet`.

use cilc_tests::{Outcome, dotnet, sandbox};

use crate::msbuild::PUBLISH;
use crate::{cilc, tool};

#[test]
fn a_service_answers_as_on_dotnet() {
    let sandbox = sandbox!();
    sandbox.copy_directory("tests/service");
    Outcome::of(sandbox.roslyn("csc").args(["-out:Visitor.dll", "Visitor.cs"])).succeeds();
    let framework = r#"{ "name": "Microsoft.NETCore.App", "version": "10.0.0" }"#;
    sandbox.write("Visitor.runtimeconfig.json", format!(r#"{{ "runtimeOptions": {{ "framework": {framework} }} }}"#));
    let visit = |directory: &str, service: &[&str]| {
        let mut visitor = sandbox.dotnet();
        visitor.arg(sandbox.path("Visitor.dll")).args(service);
        // Data protection keeps its keys under the home directory.
        Outcome::of(visitor.current_dir(sandbox.path(directory)).env("HOME", sandbox.path(directory)))
    };

    tool(&sandbox, "dotnet publish Shop -c Release --disable-build-servers -o managed").succeeds();
    let expected = visit("managed", &[dotnet::host().to_str().unwrap(), "Shop.dll"]).succeeds();
    assert!(expected.text().contains("and finished while stopping\nexit code 0"), "{}", expected.text());

    cilc(&sandbox, "init Shop").succeeds_quietly();
    let log = tool(&sandbox, &format!("{PUBLISH} Shop -o native")).succeeds().text();
    assert!(!log.contains("warning") && !sandbox.path("native/Shop.dll").exists(), "{log}");
    visit("native", &["./Shop"]).matches(&expected, "the service");
}
