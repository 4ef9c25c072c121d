//! Which programs stay closed and which must not, by analysis alone.

use std::path::Path;

use cilc_tests::{Outcome, Program, Sandbox, sandbox};

use crate::{cilc, execute, properties};

const CLOSED: &str = "The program is closed";
const OPEN: &str = "The program is open because";
const USINGS: &str = "using System; using System.Collections.Generic; using System.Diagnostics; using System.Linq; \
                      using System.Reflection; using System.Runtime.CompilerServices; using System.Runtime.InteropServices;";

fn verdict_on(sandbox: &Sandbox, statements: &str) -> String {
    sandbox.csharp("app.dll", &["-optimize"], &format!("{USINGS}\n{statements}\nstruct Point {{ public int X; }}"));
    sandbox.write("app.runtimeconfig.json", properties(""));
    cilc(sandbox, "why app.dll").succeeds_quietly().text()
}

fn all_stay_closed(directory: &str, exceptions: &[&str]) {
    let programs = Program::all_in(&Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests").join(directory));
    assert!(!programs.is_empty());
    for program in programs {
        let sandbox = sandbox!();
        let assembly = program.assemble(&sandbox, "managed");
        let verdict = Outcome::of(sandbox.cilc("why").arg(assembly)).succeeds().text();
        let is_exception = exceptions.iter().any(|name| program.source.ends_with(name));
        assert_eq!(verdict.starts_with(CLOSED), !is_exception, "{}: {verdict}", program.source.display());
    }
}

#[test]
fn the_seeds_stay_closed() {
    all_stay_closed("programs/seeds", &[]);
}

#[test]
fn the_language_programs_stay_closed() {
    all_stay_closed("programs/language", &[]);
}

#[test]
fn the_benchmarks_stay_closed_unless_they_generate_code() {
    all_stay_closed("bench", &["contracts.cs", "formulas.cs", "scraping.cs"]);
}

#[test]
fn a_request_over_http_stays_closed() {
    let request = "Console.WriteLine(await new System.Net.Http.HttpClient().GetStringAsync(args[0]));";
    let verdict = verdict_on(&sandbox!(), request);
    assert!(verdict.starts_with(CLOSED), "{verdict}");
}

#[test]
fn constant_types_and_names_keep_a_program_closed() {
    let verdict = verdict_on(
        &sandbox!(),
        r#"Console.WriteLine($"{Activator.CreateInstance(typeof(List<int>))} {Array.CreateInstance(typeof(Point), 2)}");
           Console.WriteLine($"{Marshal.SizeOf(typeof(Point))} {Type.GetType("Point").BaseType} {args.GetType().IsEnum}");
           Console.WriteLine($"{Assembly.GetExecutingAssembly().GetName()} {new StackTrace()}");
           RuntimeHelpers.RunClassConstructor(typeof(Point).TypeHandle);"#,
    );
    assert!(verdict.starts_with(CLOSED), "{verdict}");
}

/// Each of these compiles in a closed program, and could then fail for want of a type or a method.
#[test]
fn what_may_need_metadata_opens_a_program() {
    let sandbox = sandbox!();
    for expression in [
        "Activator.CreateInstance(args.GetType().GetElementType())",
        "new[] { args.GetType() }.Select(Activator.CreateInstance).First()",
        "Array.CreateInstance(args.GetType(), 1)",
        "Marshal.SizeOf(args.GetType())",
        "typeof(List<>).GetGenericArguments()[0].BaseType",
        r#"Type.GetType("Absent")"#,
        "new StackFrame().GetMethod()",
        "new Exception().TargetSite",
        "((Action)Console.WriteLine).Method",
        "Assembly.GetCallingAssembly()",
    ] {
        let verdict = verdict_on(&sandbox, &format!("Console.WriteLine({expression});"));
        assert!(verdict.starts_with(OPEN), "{expression}: {verdict}");
    }
}

/// The parser of cookies sets the fields for quotation marks through reflection.
#[test]
fn a_closed_program_has_the_frameworks_look_ups_and_names_what_it_lacks() {
    let sandbox = sandbox!();
    let source = r#"
        var (jar, site) = (new System.Net.CookieContainer(), new System.Uri("http://shop.example/"));
        jar.SetCookies(site, "a=b; Version=\"1\"; Domain=\".shop.example\"");
        System.Console.WriteLine(jar.GetCookieHeader(site));
        try { typeof(System.Uri).GetMethod("Compare"); }
        catch (System.PlatformNotSupportedException failure) { System.Console.WriteLine(failure.Message); }"#;
    sandbox.csharp("app.dll", &[], source);
    sandbox.write("app.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    cilc(&sandbox, "build app.dll -O0 --closed").succeeds_quietly();
    execute(&sandbox, "app").prints(
        "$Version=\"1\"; a=b; $Domain=\".shop.example\"\n\
         System.Type.GetMethod(String name) needs the metadata of 'System.Uri.Compare', which a closed program lacks. \
         Build it without --closed.\n",
    );
}
