//! Which programs have event sources, and what the SDK's diagnostics client finds when it attaches to one.

use std::fs;

use cilc_tests::{Outcome, dotnet, sandbox};

use crate::{cilc, properties};

const CLIENT: &str = "Microsoft.Diagnostics.NETCore.Client.dll";
const CONFIG: &str = r#"{ "runtimeOptions": {
    "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" },
    "configProperties": { "System.Globalization.Invariant": true } } }"#;

#[test]
fn a_tool_attaches_as_it_does_to_dotnet() {
    let sandbox = sandbox!();
    sandbox.write(CLIENT, fs::read(dotnet::sdk().join("Extensions").join(CLIENT)).unwrap());
    sandbox.write("Nettrace.cs", include_str!("data/Nettrace.cs"));
    let flags = [&format!("-r:{CLIENT}"), "-nowarn:1701,1702", "Nettrace.cs"];
    sandbox.csharp("observer.dll", &flags, include_str!("data/Observer.cs"));
    sandbox.csharp("observed.dll", &[], include_str!("data/Observed.cs"));
    sandbox.write("observer.runtimeconfig.json", CONFIG);
    sandbox.write("observed.runtimeconfig.json", CONFIG);
    cilc(&sandbox, "build observed.dll -O0").succeeds_quietly();

    // `dotnet` cannot be reached in the sandbox, whose name is not ASCII.
    let sockets = tempfile::tempdir().unwrap();
    let observe = |scene: &str, on_dotnet: bool| {
        let target =
            if on_dotnet { vec![dotnet::host(), "observed.dll".into()] } else { vec![sandbox.path("observed")] };
        Outcome::of(sandbox.dotnet().env("TMPDIR", sockets.path()).args(["observer.dll", scene]).args(target))
    };
    for scene in ["sessions", "port"] {
        observe(scene, false).matches(&observe(scene, true).succeeds(), scene);
    }
    let disabled = "ready\n0\nended with 0, leaving 0\n".repeat(2);
    observe("endings", false)
        .prints(&format!("ready\nended with 134, leaving 0\nready\nended with 143, leaving 0\n{disabled}"));
    observe("abuse", false).prints(
        "ready\n80131386 80131384 80131385 80131515 80131384 80131515\nTrue\n\
        enabled: True, told: Enable, mood: \nTrue\nended with 0, leaving 0\n",
    );

    let run = |directory: &str, orders: &str| {
        Outcome::of(
            sandbox.command(sandbox.path("observed")).env("TMPDIR", sockets.path().join(directory)).write_stdin(orders),
        )
    };
    run("absent", "").prints("ready\n");
    run(".", "fault\n").mentions(&["AccessViolationException", "   at Program.<<Main>$>g__Fault|"]);
    assert_eq!(fs::read_dir(sockets.path()).unwrap().count(), 0);
}

#[test]
fn only_a_program_with_something_to_observe_pays_for_it() {
    let sandbox = sandbox!();
    let publish = r#"new System.Diagnostics.Metrics.Meter("Shop").CreateCounter<int>("orders").Add(1);"#;
    let library = format!("public static class Shop {{ public static void Open() {{ {publish} }} }}");
    sandbox.csharp("shop.dll", &["-target:library"], &library);
    sandbox.csharp("user.dll", &["-r:shop.dll"], "Shop.Open();");
    sandbox.csharp("own.dll", &[], publish);
    let has_socket = |arguments: &str| cilc(&sandbox, &format!("why {arguments} Cilc.Port.OpenAll")).status.success();
    let set = |name: &str, value: bool| {
        let switch = format!(r#""System.Diagnostics.Tracing.EventSource.IsSupported": {value}"#);
        sandbox.write(format!("{name}.runtimeconfig.json"), properties(&switch));
    };

    assert_eq!(["own.dll", "own.dll --closed", "user.dll"].map(has_socket), [true, false, false]);
    set("own", false);
    set("user", true);
    assert_eq!(["own.dll", "user.dll"].map(has_socket), [false, true]);
}
