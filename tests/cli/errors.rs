//! Each way in which a build is refused.

use std::fs;

use cilc_tests::{Command, Outcome, Sandbox, dotnet, sandbox};

use crate::{cilc, with_hello};

/// Also requires that the failure touches neither an earlier output nor anything else in the directory.
#[track_caller]
fn refuses_command(sandbox: &Sandbox, command: &mut Command, code: &str, words: &[&str]) {
    sandbox.write("out", "earlier output");
    let before = sandbox.files(".");
    Outcome::of(command.args(["-O0", "-o", "out"])).fails_with(code, words);
    assert_eq!(sandbox.read("out"), b"earlier output");
    assert_eq!(sandbox.files("."), before);
}

#[track_caller]
pub fn refuses(sandbox: &Sandbox, arguments: &str, code: &str, words: &[&str]) {
    refuses_command(sandbox, &mut sandbox.cilc(&format!("build {arguments}")), code, words);
}

#[test]
fn a_missing_file() {
    let sandbox = with_hello();
    refuses(&sandbox, "absent.dll", "CILC1001", &["absent.dll"]);
    refuses(&sandbox, "absent.cs", "CILC1001", &["absent.cs"]);
    refuses(&sandbox, "hello.dll -r absent.dll", "CILC1001", &["absent.dll"]);
}

#[test]
fn a_file_that_is_no_assembly() {
    let sandbox = sandbox!();
    sandbox.write("empty.dll", "");
    sandbox.write("notes.txt", "some text");
    for name in ["empty.dll", "notes.txt", "/dev/null"] {
        refuses(&sandbox, name, "CILC1002", &[name]);
    }
}

#[test]
fn a_damaged_assembly() {
    let sandbox = with_hello();
    let mut bytes = sandbox.read("hello.dll");
    sandbox.write("cut.dll", &bytes[..bytes.len() / 2]);
    refuses(&sandbox, "cut.dll", "CILC1003", &["cut.dll"]);

    let metadata = bytes.windows(4).position(|window| window == b"BSJB").unwrap();
    bytes[metadata..metadata + 64].fill(0xff);
    sandbox.write("scribbled.dll", bytes);
    refuses(&sandbox, "scribbled.dll", "CILC1003", &["scribbled.dll"]);
}

#[test]
fn a_reference_assembly() {
    let sandbox = sandbox!();
    sandbox.csharp("ref.dll", &["-refonly"], "class Program { static void Main() {} }");
    refuses(&sandbox, "ref.dll", "CILC1004", &["ref.dll", "bin/"]);
}

#[test]
fn the_launcher_beside_an_assembly() {
    let sandbox = with_hello();
    sandbox.symlink("hello", &dotnet::host());
    refuses(&sandbox, "hello", "CILC1005", &["compile 'hello.dll'"]);
}

#[test]
fn a_launcher_alone_or_with_files_bundled_into_it() {
    let sandbox = sandbox!();
    let template = dotnet::matches(&dotnet::sdk(), "AppHostTemplate/apphost").remove(0);
    let mut bytes = fs::read(template).unwrap();
    sandbox.write("alone", &bytes);
    refuses(&sandbox, "alone", "CILC1005", &["native launcher", "bin/"]);

    // Publishing as a single file appends the files, and writes their offset before this marker.
    let marker = bytes.windows(8).position(|window| window == b"\x8b\x12\x02\xb9\x6a\x61\x20\x38").unwrap();
    let end = bytes.len() as u64;
    bytes[marker - 8..marker].copy_from_slice(&end.to_le_bytes());
    sandbox.write("bundle", bytes);
    refuses(&sandbox, "bundle", "CILC1005", &["single-file bundle", "project file"]);
}

#[test]
fn native_code() {
    let sandbox = with_hello();
    sandbox.symlink("native.so", &dotnet::framework().join("libSystem.Native.so"));
    refuses(&sandbox, "native.so", "CILC1006", &["native.so"]);

    // A PE32 file with no CLI header, whose entry is the fifteenth of the data directories.
    let mut bytes = sandbox.read("hello.dll");
    let optional_header = usize::from(bytes[0x3c]) + 24;
    bytes[optional_header + 96 + 14 * 8..][..8].fill(0);
    sandbox.write("windows.dll", bytes);
    refuses(&sandbox, "windows.dll", "CILC1006", &["windows.dll"]);
}

#[test]
fn a_library_has_no_entry_point() {
    let sandbox = sandbox!();
    sandbox.symlink("ReadyToRun.dll", &dotnet::framework().join("System.Linq.dll"));
    refuses(&sandbox, "ReadyToRun.dll", "CILC1007", &["ReadyToRun.dll"]);
}

#[test]
fn malformed_json() {
    for name in ["hello.runtimeconfig.json", "hello.deps.json"] {
        let sandbox = with_hello();
        sandbox.write(name, "{\n\"runtimeOptions\": ]");
        refuses(&sandbox, "hello.dll", "CILC1009", &[name, "line 2"]);
    }
}

#[test]
fn a_missing_framework() {
    let sandbox = with_hello();
    refuses(&sandbox, "hello.dll --framework nowhere", "CILC1101", &["nowhere"]);
    refuses_command(&sandbox, sandbox.cilc("build hello.dll").env("DOTNET_ROOT", "moved"), "CILC1101", &["moved"]);

    let mut bare = sandbox.cilc("build hello.dll");
    bare.env_clear().env("HOME", sandbox.path("home")).env("PATH", sandbox.path("bin"));
    refuses_command(&sandbox, &mut bare, "CILC1101", &["DOTNET_ROOT"]);
}

#[test]
fn another_version_of_the_framework() {
    let sandbox = with_hello();
    for version in ["9.0.4", "11.0.0-preview.1"] {
        let directory = format!("net{version}/shared/Microsoft.NETCore.App/{version}");
        sandbox.write(format!("{directory}/System.Private.CoreLib.dll"), "");
        refuses(&sandbox, &format!("hello.dll --framework net{version}"), "CILC1102", &[&format!(".NET {version}")]);
        refuses(&sandbox, &format!("hello.dll --framework {directory}"), "CILC1102", &["10.0.x"]);
    }
}

#[test]
fn an_application_that_needs_another_framework() {
    let sandbox = with_hello();
    for (name, version, code) in [("Microsoft.NETCore.App", "11.0.0", "CILC1102"), ("Other.App", "10.0.0", "CILC1101")]
    {
        let config = format!(r#"{{"runtimeOptions": {{"framework": {{"name": "{name}", "version": "{version}"}}}}}}"#);
        sandbox.write("hello.runtimeconfig.json", config);
        refuses(&sandbox, "hello.dll", code, &[name, version]);
    }
}

#[test]
fn source_without_an_sdk() {
    let sandbox = sandbox!();
    sandbox.write("a.cs", "return 0;");
    let core_library = "System.Private.CoreLib.dll";
    sandbox.symlink(format!("runtime/{core_library}"), &dotnet::framework().join(core_library));
    refuses_command(&sandbox, sandbox.cilc("build a.cs").env("DOTNET_ROOT", "runtime"), "CILC1103", &["a.cs"]);
}

#[test]
fn source_that_does_not_compile() {
    let sandbox = sandbox!();
    sandbox.write("typo.cs", "\nConsole.WritLine();");
    refuses(&sandbox, "typo.cs", "CILC1104", &["typo.cs(2,9): error CS0117"]);
}

#[test]
fn a_directory_without_one_project() {
    let sandbox = sandbox!();
    sandbox.write("two/a.csproj", "");
    sandbox.write("two/b.fsproj", "");
    refuses(&sandbox, "two", "CILC1105", &["2 project files"]);
}

#[test]
fn a_missing_or_failing_linker() {
    let sandbox = with_hello();
    let build = || {
        let mut command = sandbox.cilc("build hello.dll");
        command.env("PATH", sandbox.path("bin"));
        command
    };
    refuses_command(&sandbox, &mut build(), "CILC1201", &["`cc`", "apt install"]);

    sandbox.script("bin/cc", "echo 'the disk is full' >&2; exit 1");
    refuses_command(&sandbox, &mut build(), "CILC1202", &["the disk is full"]);
}

#[test]
fn an_output_that_cannot_be_written() {
    let sandbox = with_hello();
    cilc(&sandbox, "build hello.dll -o absent/out").fails_with("CILC1203", &["absent/out", "does not exist"]);
    cilc(&sandbox, "build hello.dll -o .").fails_with("CILC1203", &["is a directory"]);
    cilc(&sandbox, "build hello.dll -o ./hello.dll").fails_with("CILC1203", &["is the input"]);
    cilc(&sandbox, "build hello.dll -O0 -o /dev/full").fails_with("CILC1203", &["No space left"]);
}

#[test]
fn a_wrong_flag_lists_the_right_ones() {
    let sandbox = sandbox!();
    for (flag, hint) in [("-O9", "0, 2, s"), ("--cpu z80", "x86-64-v2"), ("--emit com", "llvm-ir"), ("-j0", "--jobs")] {
        let outcome = cilc(&sandbox, &format!("build a.dll {flag}")).mentions(&[hint]);
        assert_eq!(outcome.status.code(), Some(2));
    }
}
