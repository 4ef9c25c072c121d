//! Assemblies as other compilers, targets and settings write them.

use std::path::Path;

use cilc_tests::{Outcome, Sandbox, dotnet, sandbox};

use crate::cilc;

/// In the C# that Mono's compiler knows. It has an iterator, a closure, a table of constants and a filter.
const SOURCE: &str = r#"
    using System;
    using System.Collections.Generic;
    namespace Größen {
        struct Точка<Τ> { public Τ 値; }
        static class Prüfung {
            static readonly int[] primes = { 2, 3, 5, 7, 11, 13 };
            static IEnumerable<int> Vielfache(Func<int, int> scale) { foreach (int p in primes) yield return scale(p); }
            static void Main() {
                var 点 = new Точка<int> { 値 = 2 };
                int sum = 0;
                foreach (int n in Vielfache(p => p * 点.値)) sum += n;
                try { throw new FormatException(sum.ToString()); }
                catch (Exception e) when (sum > 0) { Console.WriteLine("{0} {1}", e.Message, typeof(Точка<int>)); }
            }
        }
    }"#;
const OUTPUT: &str = "82 Größen.Точка`1[System.Int32]\n";

fn runs(sandbox: &Sandbox, arguments: &str) {
    cilc(sandbox, &format!("run -O0 {arguments}")).succeeds_quietly().prints(OUTPUT);
}

/// Compiles against one reference assembly in place of the framework's.
fn compile_against(sandbox: &Sandbox, output: &str, library: &Path) {
    sandbox.write("source.cs", SOURCE);
    let mut csc = sandbox.dotnet();
    csc.arg(dotnet::sdk().join("Roslyn/bincore/csc.dll")).args(["-nologo", "-noconfig", "-nostdlib", "source.cs"]);
    Outcome::of(csc.arg(format!("-out:{output}")).arg(format!("-r:{}", library.display()))).succeeds();
}

#[test]
fn a_debug_build_with_an_embedded_pdb_and_a_strong_name() {
    let sandbox = sandbox!();
    Outcome::of(sandbox.command("sn").args(["-k", "key.snk"])).succeeds();
    sandbox.csharp("Größe.dll", &["-optimize-", "-debug:embedded", "-keyfile:key.snk"], SOURCE);
    runs(&sandbox, "-g Größe.dll");
}

#[test]
fn a_build_for_net_standard() {
    let sandbox = sandbox!();
    compile_against(&sandbox, "standard.dll", &dotnet::sdk().join("ref/netstandard.dll"));
    runs(&sandbox, "standard.dll");
}

#[test]
fn a_build_for_the_net_framework() {
    let sandbox = sandbox!();
    let mono = which::which("ilasm").unwrap().canonicalize().unwrap().ancestors().nth(2).unwrap().join("lib/mono");
    compile_against(&sandbox, "classic.exe", &mono.join("4.8-api/mscorlib.dll"));
    runs(&sandbox, "classic.exe");
}

#[test]
fn a_build_for_an_earlier_net() {
    let sandbox = sandbox!();
    sandbox.csharp("earlier.dll", &["-optimize", "-platform:x64"], SOURCE);
    let framework = r#""framework": { "name": "Microsoft.NETCore.App", "version": "8.0.0" }"#;
    sandbox
        .write("earlier.runtimeconfig.json", format!(r#"{{ "runtimeOptions": {{ "tfm": "net8.0", {framework} }} }}"#));
    runs(&sandbox, "earlier.dll");
}

#[test]
fn a_build_by_the_mono_compiler() {
    let sandbox = sandbox!();
    sandbox.write("mono.cs", SOURCE);
    Outcome::of(sandbox.command("mcs").args(["-codepage:utf8", "mono.cs"])).succeeds();
    runs(&sandbox, "mono.exe");
}
