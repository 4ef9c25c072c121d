//! The `cilc` command, used as a user would. Builds are at `-O0` unless the level is what is tested.

mod asm;
mod build_systems;
mod cache;
mod changed_libraries;
mod closed;
mod containers;
mod crashes;
mod debugging;
mod emit;
mod errors;
mod executable;
mod frameworks;
mod inputs;
mod installation;
mod invalid;
mod libraries;
mod loading;
mod long_methods;
mod msbuild;
mod named_mutexes;
mod native_libraries;
mod notices;
mod observing;
mod open;
mod plugins;
mod profile;
mod reach;
mod references;
mod remote_cache;
mod rerun;
mod services;
mod settings;
mod size;
mod sources;
mod split;
mod test_projects;
mod tutorial;
mod type_maps;
mod why;

use std::sync::LazyLock;
use std::time::SystemTime;

use cilc_tests::{Outcome, Sandbox, sandbox};

const GREETING: &str = "Hello, World!\n";
/// A `runtimeconfig.json` with which `dotnet` can run an assembly.
const RUNNABLE: &str =
    r#"{ "runtimeOptions": { "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" } } }"#;

/// A sandbox that holds `hello.dll`.
fn with_hello() -> Sandbox {
    static HELLO: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let sandbox = sandbox!();
        sandbox.csharp("hello.dll", &["-optimize"], r#"System.Console.WriteLine("Hello, World!");"#);
        sandbox.read("hello.dll")
    });
    let sandbox = sandbox!();
    sandbox.write("hello.dll", &*HELLO);
    sandbox.write("hello.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    sandbox
}

fn properties(members: &str) -> String {
    format!(r#"{{ "runtimeOptions": {{ "configProperties": {{ {members} }} }} }}"#)
}

fn cilc(sandbox: &Sandbox, arguments: &str) -> Outcome {
    Outcome::of(&mut sandbox.cilc(arguments))
}

fn execute(sandbox: &Sandbox, name: &str) -> Outcome {
    Outcome::of(&mut sandbox.command(sandbox.path(name)))
}

fn tool(sandbox: &Sandbox, command_line: &str) -> Outcome {
    Outcome::of(&mut sandbox.tool(command_line))
}

fn modified(sandbox: &Sandbox, name: &str) -> SystemTime {
    sandbox.path(name).metadata().unwrap().modified().unwrap()
}

fn replace_text(sandbox: &Sandbox, name: &str, from: &str, to: &str) {
    sandbox.write(name, String::from_utf8(sandbox.read(name)).unwrap().replace(from, to));
}
