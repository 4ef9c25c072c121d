//! Builds methods into one program, runs it in each way, and finds the methods whose results differ.

use std::time::Duration;

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::method::Method;
use crate::types::Library;

/// The arguments of `cilc build` for each way that is compared with `dotnet`. See `Copies.cs` for the last.
pub const MODES: &[&str] = &["random.dll -O0", "random.dll -O2", "random.dll -O0 --interpret-app", "copies.dll -O0"];

/// Only there to end a loop that was compiled wrongly.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const RUNTIME_CONFIG: &str = r#"{"runtimeOptions": {
    "framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"},
    "configProperties": {"System.Globalization.Invariant": true, "System.Runtime.TieredCompilation": false}
}}"#;

pub struct Program {
    sandbox: Sandbox,
    /// What each method gives on `dotnet`.
    pub expected: Vec<String>,
}

impl Program {
    /// `optimize` is for the C# compiler, whose two settings give IL of quite different shapes.
    pub fn new(library: &Library, methods: &[Method], optimize: bool) -> Program {
        let sandbox = sandbox!();
        sandbox.write("Prelude.cs", include_str!("Prelude.cs"));
        sandbox.write("Copies.cs", include_str!("Copies.cs"));
        let flags = ["-unsafe", "-warn:0", if optimize { "-optimize+" } else { "-optimize-" }, "Prelude.cs"];
        for (name, extra) in [("random", &[][..]), ("copies", &["-define:COPIES", "Copies.cs"])] {
            sandbox.write(format!("{name}.runtimeconfig.json"), RUNTIME_CONFIG);
            sandbox.csharp(&format!("{name}.dll"), &[&flags, extra].concat(), &source(library, methods));
        }
        // The JIT's optimiser has faults of its own.
        let dotnet = Outcome::of(sandbox.dotnet().arg("random.dll").env("DOTNET_JITMinOpts", "1")).succeeds();
        let expected: Vec<String> = dotnet.text().lines().map(str::to_owned).collect();
        assert_eq!(expected.len(), methods.len());
        Program { sandbox, expected }
    }

    /// The position of the first method that crashes, or gives another result than on `dotnet`.
    pub fn first_difference(&self, mode: &str) -> Option<usize> {
        Outcome::of(&mut self.sandbox.cilc(&format!("build {mode} -o native"))).succeeds_quietly();
        let mut native = self.sandbox.command(self.sandbox.path("native"));
        let printed = Outcome::of(native.timeout(TIME_LIMIT)).text();
        let mut found = printed.lines();
        self.expected.iter().position(|expected| found.next() != Some(expected))
    }
}

/// With `Prelude.cs`, this is a whole program.
pub fn source(library: &Library, methods: &[Method]) -> String {
    let mut text = "using System;\nusing System.Runtime.CompilerServices;\nusing System.Runtime.InteropServices;\n\n\
                    static unsafe partial class Program\n{\n"
        .to_owned();
    text += &library.source;
    let for_each_type = |statement: &str| -> String {
        library.types().iter().map(|ty| statement.replace('$', &ty.to_string())).collect()
    };
    text += &format!("static void ResetStatics() {{ {}}}\n", for_each_type("Store<$>.Shared = Make_$(6); "));
    text += &format!("static void MixStatics() {{ {}}}\n", for_each_type("Mix(Store<$>.Shared); "));
    let seeds: String = methods.iter().map(|method| format!("{}, ", method.seed)).collect();
    let cases: String = (0..methods.len()).map(|number| format!("case {number}: M{number}(); break;\n")).collect();
    text += &format!("static ReadOnlySpan<uint> Seeds => [{seeds}];\n");
    text += &format!("static void Run(int method) {{ switch (method) {{\n{cases}}} }}\n");
    for (number, method) in methods.iter().enumerate() {
        text += "\n[MethodImpl(MethodImplOptions.NoInlining)]\n";
        text += &method.source(&format!("M{number}"), library);
    }
    text + "}\n"
}
