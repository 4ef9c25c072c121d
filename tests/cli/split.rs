//! `cilc split`, then `compile-unit` and `link-units` under Ninja, give what `cilc build` does.

use std::path::PathBuf;

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{GREETING, cilc, execute, properties, tool, with_hello};

/// Runs Ninja in `work`, where there is no .NET. Gives the number of steps that it took.
fn ninja(sandbox: &Sandbox) -> usize {
    let mut command = sandbox.tool("ninja -C work");
    Outcome::of(command.env("DOTNET_ROOT", "nowhere").env("NINJA_STATUS", "step "))
        .succeeds()
        .text()
        .matches("step ")
        .count()
}

/// Builds in both ways, and compares the files that are named.
fn assert_same(sandbox: &Sandbox, arguments: &str, files: &[&str]) {
    cilc(sandbox, &format!("build {arguments}")).succeeds_quietly();
    let built: Vec<_> = files.iter().map(|name| sandbox.read(name)).collect();
    files.iter().for_each(|name| std::fs::remove_file(sandbox.path(name)).unwrap());
    cilc(sandbox, &format!("split --dir work {arguments}")).succeeds_quietly();
    ninja(sandbox);
    for (name, built) in files.iter().zip(built) {
        assert!(sandbox.read(name) == built, "{name} differs with {arguments}");
    }
    assert_eq!(ninja(sandbox), 0);
}

fn files_in_work(sandbox: &Sandbox, extension: &str) -> Vec<PathBuf> {
    sandbox.files("work").into_iter().filter(|path| path.extension() == Some(extension.as_ref())).collect()
}

fn write_program(sandbox: &Sandbox, word: &str) {
    let source =
        format!(r#"var point = (X: args.Length, Name: "{word}"); System.Console.WriteLine(point.Name + point.X);"#);
    sandbox.csharp("app.dll", &["-debug:portable", "-deterministic"], &source);
    sandbox.write("app.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
}

#[test]
fn the_bytes_are_those_of_a_build_and_an_edit_compiles_few_units() {
    let sandbox = sandbox!();
    write_program(&sandbox, "first");
    assert_same(&sandbox, "app.dll -g --strip", &["app", "app.dbg"]);
    cilc(&sandbox, "split --dir work app.dll -g --strip").succeeds_quietly();
    assert_eq!(ninja(&sandbox), 0);

    write_program(&sandbox, "other");
    sandbox.write("work/mine.o", "");
    cilc(&sandbox, "split --dir work app.dll -g --strip").succeeds_quietly();
    let (steps, units) = (ninja(&sandbox), files_in_work(&sandbox, "unit").len());
    // The program's own unit, that of its literal, and the link.
    assert!(steps <= 3 && units > 2 * steps, "{steps} steps for {units} units");
    assert_eq!(files_in_work(&sandbox, "o").len(), units + 1);
    execute(&sandbox, "app").prints("other0\n");

    assert_same(&sandbox, "app.dll -O0 -g", &["app"]);
}

#[test]
fn an_open_program_and_its_libraries_come_out_the_same() {
    let sandbox = with_hello();
    assert_same(&sandbox, "hello.dll -O0 --open --native-libraries beside", &["hello", "libSystem.Native.so"]);
    execute(&sandbox, "hello").prints(GREETING);
}

#[test]
fn a_library_and_its_header_come_out_the_same() {
    let sandbox = sandbox!();
    sandbox.csharp("first.dll", &["-target:library", "-unsafe", "-nowarn:649"], include_str!("data/Library.cs"));
    sandbox.write("first.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    assert_same(&sandbox, "first.dll -O0 --emit shared", &["libfirst.so", "first.h"]);
    assert_same(&sandbox, "first.dll -O0 --emit static", &["libfirst.a", "first.h"]);
}

#[test]
fn names_and_arguments_stay_text_and_the_directory_can_move() {
    let (sandbox, odd) = (with_hello(), "-é $x|a: 'b' #c;");
    sandbox.write("extra.c", "int extra;");
    Outcome::of(sandbox.tool("cc -c extra.c -o").arg(format!("./{odd}.o"))).succeeds();
    let arguments = format!(r#"hello.dll -O0 "--output={odd}" "--link={odd}.o" --link-arg '-Wl,-rpath,$ORIGIN/a b'"#);
    assert_same(&sandbox, &arguments, &[odd]);
    Outcome::of(sandbox.tool("cc -g -c extra.c -o").arg(format!("./{odd}.o"))).succeeds();
    assert_eq!(ninja(&sandbox), 1);

    cilc(&sandbox, "split hello.dll -O0 --dir work -o work/hello").succeeds_quietly();
    sandbox.rename("work", "elsewhere/moved");
    tool(&sandbox, "ninja -C elsewhere/moved").succeeds();
    execute(&sandbox, "elsewhere/moved/hello").prints(GREETING);
    cilc(&sandbox, "split hello.dll --dir work -o 'two\nlines'").fails_with("CILC1203", &["line break"]);
}

#[test]
fn a_wrong_file_is_named_with_its_remedy() {
    let sandbox = with_hello();
    cilc(&sandbox, "split hello.dll -O0 --dir work").succeeds_quietly();
    let whole = sandbox.read(&files_in_work(&sandbox, "unit")[0]);
    let compile = |bytes: &[u8]| {
        sandbox.write("bad.unit", bytes);
        cilc(&sandbox, "compile-unit bad.unit")
    };
    compile(&whole[..whole.len() - 1]).fails_with("CILC1030", &["'bad.unit' is truncated", "cilc split"]);
    compile(&sandbox.read("work/link.plan")).fails_with("CILC1030", &["is not a unit"]);
    let line_end = whole.iter().position(|&byte| byte == b'\n').unwrap();
    compile(&[b"unit of cilc 0.0.1", &whole[line_end..]].concat()).fails_with("CILC1030", &["written by cilc 0.0.1"]);
    assert!(!sandbox.path("bad.o").exists());

    cilc(&sandbox, "link-units work/link.plan -o hello").fails_with("CILC1001", &["cilc compile-unit"]);
    files_in_work(&sandbox, "unit").iter().for_each(|unit| sandbox.write(unit.with_extension("o"), "torn"));
    cilc(&sandbox, "link-units work/link.plan -o hello").fails_with("CILC1030", &[".o' is damaged"]);

    sandbox.write("build.ninja", "# Mine.");
    cilc(&sandbox, "split hello.dll --dir .").fails_with("CILC1203", &["build.ninja", "--dir"]);
    assert_eq!(cilc(&sandbox, "split hello.dll --dir work --emit asm").status.code(), Some(2));
}
