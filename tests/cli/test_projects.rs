//! `cilc test`. The tests use no package source, so the projects imitate what the test frameworks' packages do.

use cilc_tests::sandbox;

use crate::cilc;
use crate::msbuild::project;

#[test]
fn a_test_executable_gets_its_arguments_and_gives_its_exit_code() {
    let sandbox = sandbox!();
    let like_xunit = r#"<Target Name="Check" BeforeTargets="CoreCompile">
        <Error Text="Tests need a launcher." Condition="'$(UseAppHost)' != 'true'" /></Target></Project>"#;
    let settings = "<OutputType>Exe</OutputType><InvariantGlobalization>true</InvariantGlobalization>";
    sandbox.write("Tests/Tests.csproj", project(settings, "").replace("</Project>", like_xunit));
    sandbox.write("Tests/Runner.cs", r#"System.Console.Write(string.Join("|", args)); return 2;"#);
    let outcome = cilc(&sandbox, "test Tests -O0 -- --filter 'a b'");
    assert_eq!((outcome.text().as_str(), outcome.status.code()), ("--filter|a b", Some(2)), "{}", outcome.stderr);
}

#[test]
fn a_project_that_needs_a_host_is_told_how_to_do_without() {
    let sandbox = sandbox!();
    sandbox.csharp("library.dll", &["-target:library"], "public class Tests {}");
    cilc(&sandbox, "test library.dll")
        .fails_with("CILC1107", &["'library.dll'", "a library", "OutputType", "xunit.v3"]);
    sandbox.csharp("hosted.dll", &[], "class Generated { static void Main() {} }");
    cilc(&sandbox, "test hosted.dll").fails_with("CILC1107", &["VSTest", "EnableMSTestRunner"]);
}
