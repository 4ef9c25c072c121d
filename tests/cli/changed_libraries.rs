//! A library that has changed since its caller was compiled gives the exceptions that it does on `dotnet`.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{cilc, execute};

const CONFIG: &str = r#"{ "runtimeOptions": { "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" },
    "configProperties": { "System.Globalization.Invariant": true } } }"#;

/// Builds the application and the changed library with `symbol` defined, and gives what `dotnet` makes of them.
fn prepare(sandbox: &Sandbox, symbol: &str) -> Outcome {
    let define = format!("-define:{symbol}");
    sandbox.csharp("Lib.dll", &["-target:library"], include_str!("data/changed/Before.cs"));
    sandbox.csharp("App.dll", &["-optimize", "-r:Lib.dll", &define], include_str!("data/changed/App.cs"));
    sandbox.csharp("Lib.dll", &["-target:library", &define], include_str!("data/changed/After.cs"));
    sandbox.write("App.runtimeconfig.json", CONFIG);
    Outcome::of(sandbox.dotnet().arg("App.dll")).succeeds()
}

#[test]
fn compiled_code_is_refused_what_dotnet_refuses() {
    for symbol in ["STRANGER", "FRIEND", "INTRUDER"] {
        let sandbox = sandbox!();
        let expected = prepare(&sandbox, symbol);
        let build = cilc(&sandbox, "build App.dll -O0 -o out").succeeds();
        build.mentions(&["warning CILC2003: ", "'New' in type 'LacksInterfaceMethod'"]);
        execute(&sandbox, "out").matches(&expected, symbol);
    }
}

#[test]
fn so_is_loaded_code() {
    let sandbox = sandbox!();
    let expected = prepare(&sandbox, "STRANGER");
    let source = r#"System.Reflection.Assembly.LoadFrom("App.dll").EntryPoint.Invoke(null, null);"#;
    sandbox.csharp("host/Host.dll", &[], source);
    sandbox.write("host/Host.runtimeconfig.json", CONFIG);
    cilc(&sandbox, "run host/Host.dll -O0 --carry System.Collections --carry System.Console")
        .matches(&expected, "loaded");
}
