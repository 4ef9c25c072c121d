//! Assemblies that the build never saw: their dependencies, their contexts, and what they need of the framework.

use std::fs;

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{RUNNABLE, cilc, properties};

const CONTRACT: &str = "public abstract class Plugin { public abstract string Run(); }";
const PLUGIN: &str = r#"
    public class Entry : Plugin {
        public override string Run() { System.Console.WriteLine("running"); return Later(); }
        [System.Runtime.CompilerServices.MethodImpl(8)]
        static string Later() => new Derived().Version + " " + System.Xml.Linq.XElement.Parse("<a>b</a>").Value;
    }
    class Derived : Dependency {}"#;
const HOOK: &str = r#"class StartupHook { public static void Initialize() => System.Console.WriteLine("hooked"); }"#;
const HOST: &str = r#"
    using System; using System.IO; using System.Linq; using System.Reflection; using System.Runtime.Loader;
    class Context(string path) : AssemblyLoadContext(isCollectible: true) {
        readonly AssemblyDependencyResolver resolver = new(path);
        protected override Assembly Load(AssemblyName name) {
            if (resolver.ResolveAssemblyToPath(name) is not string found) return null;
            Console.WriteLine("loading " + name.Name);
            return LoadFromAssemblyPath(found);
        }
    }
    static class Host {
        static void Try(Func<object> action) {
            try { Console.WriteLine(action()); }
            catch (Exception e) { Console.WriteLine(e.GetType().Name + (e.Message.Contains("--carry System.Private.Xml.Linq") ? " with a remedy" : "")); }
        }
        static string Run(Assembly assembly) => ((Plugin)Activator.CreateInstance(assembly.GetType("Entry"))).Run();
        static void Main() {
            foreach (string path in new[] { "one/Plugin.dll", "two/Plugin.dll" }.Select(Path.GetFullPath)) {
                var context = new Context(path);
                Assembly assembly = context.LoadFromAssemblyPath(path);
                Try(() => Run(assembly));
                Try(() => $"{assembly.IsCollectible} {context.LoadFromAssemblyPath(path) == assembly} {context.Assemblies.Count()}");
                context.Unload();
            }
            byte[] bytes = File.ReadAllBytes("one/Plugin.dll");
            Try(() => Run(Assembly.Load(bytes)));
            Try(() => Assembly.Load(bytes[..600]));
            byte[] invalid = [.. bytes], body = Assembly.Load(bytes).GetType("Entry").GetMethod("Run").GetMethodBody().GetILAsByteArray();
            invalid.AsSpan(invalid.AsSpan().IndexOf(body), body.Length - 1).Fill((byte)System.Reflection.Emit.OpCodes.Pop.Value);
            foreach (byte[] image in new[] { bytes, invalid }) {
                MethodInfo run = Assembly.Load(image).GetType("Entry").GetMethod("Run");
                Try(() => { System.Runtime.CompilerServices.RuntimeHelpers.PrepareMethod(run.MethodHandle); return "prepared"; });
            }
            Try(() => Run(Assembly.LoadFrom("two/Plugin.dll")));
            Try(() => Assembly.LoadFrom("TWO/plugin.DLL") == Assembly.LoadFrom("two/Plugin.dll"));
        }
    }"#;
const MANIFEST: &str = r#"{ "runtimeTarget": { "name": "t" }, "targets": { "t": {
    "Plugin/1.0": { "runtime": { "Plugin.dll": {} } }, "Dependency/2.0": { "runtime": { "lib/net10.0/Dependency.dll": {} } } } },
    "libraries": { "Plugin/1.0": { "type": "project", "serviceable": false, "sha512": "" },
                   "Dependency/2.0": { "type": "package", "serviceable": false, "sha512": "" } } }"#;

/// Two copies of a plug-in, each with its own version of a library. Only the second has a `deps.json`.
fn with_plugins() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.csharp("Contract.dll", &["-target:library"], CONTRACT);
    for folder in ["one", "two", "hooks"] {
        fs::create_dir(sandbox.path(folder)).unwrap();
    }
    for (folder, version) in [("one", 1), ("two", 2)] {
        let source = format!(
            r#"[assembly: System.Reflection.AssemblyVersion("{version}.0")] public class Dependency {{ public int Version => {version}; }}"#
        );
        sandbox.csharp(&format!("{folder}/Dependency.dll"), &["-target:library"], &source);
        let flags = ["-target:library", "-r:Contract.dll", &format!("-r:{folder}/Dependency.dll")];
        sandbox.csharp(&format!("{folder}/Plugin.dll"), &flags, PLUGIN);
    }
    sandbox.write("two/Plugin.deps.json", MANIFEST);
    sandbox.csharp("hooks/Hook.dll", &["-target:library"], HOOK);
    sandbox.csharp("Host.dll", &["-r:Contract.dll"], HOST);
    sandbox
}

#[test]
fn plugins_load_their_dependencies_when_and_where_dotnet_does() {
    let sandbox = with_plugins();
    sandbox.write("Host.runtimeconfig.json", RUNNABLE);
    let hook = sandbox.path("hooks/Hook.dll");
    let expected = Outcome::of(sandbox.dotnet().arg("Host.dll").env("DOTNET_STARTUP_HOOKS", &hook)).succeeds();
    assert!(expected.text().starts_with("hooked\nrunning\nloading Dependency\n1 b\n"), "{}", expected.text());
    cilc(&sandbox, "build Host.dll -O0").succeeds_quietly();
    Outcome::of(sandbox.command(sandbox.path("Host")).env("DOTNET_STARTUP_HOOKS", &hook))
        .matches(&expected, "compiled");
}

#[test]
fn a_part_of_the_framework_that_was_left_out_is_named_with_the_remedy() {
    let sandbox = with_plugins();
    sandbox.write("Host.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    cilc(&sandbox, "build Host.dll --carry Nothing.Like.It").fails_with("CILC1008", &["Nothing.Like.It"]);
    let output = cilc(&sandbox, "run Host.dll -O0 --carry System.Console").succeeds().text();
    assert!(output.contains("FileLoadException with a remedy"), "{output}");
}

#[test]
fn a_startup_hook_that_cannot_run_says_what_to_build_with() {
    let sandbox = crate::with_hello();
    let hook = r#"class StartupHook {
        public static void Initialize() => System.Console.WriteLine(System.Xml.Linq.XElement.Parse("<a>hooked</a>").Value);
    }"#;
    sandbox.csharp("Hook.dll", &["-target:library"], hook);
    let run = |flags: &str| {
        cilc(&sandbox, &format!("build hello.dll -O0 {flags}")).succeeds_quietly();
        Outcome::of(sandbox.command(sandbox.path("hello")).env("DOTNET_STARTUP_HOOKS", sandbox.path("Hook.dll")))
    };
    run("").prints(crate::GREETING).mentions(&["startup hooks were not run", "--open"]);
    crate::execute(&sandbox, "hello").succeeds_quietly();
    run("--open").mentions(&["--carry System.Private.Xml.Linq"]);
    run("--open --carry System.Private.Xml.Linq").prints("hooked\nHello, World!\n");

    sandbox.write("hello.runtimeconfig.json", properties(r#""System.StartupHookProvider.IsSupported": false"#));
    run("").succeeds_quietly().prints(crate::GREETING);

    sandbox.write("hello.runtimeconfig.json", properties(r#""STARTUP_HOOKS": "Hook""#));
    cilc(&sandbox, "run hello.dll -O0 --closed").prints(crate::GREETING).mentions(&["startup hooks were not run"]);
}
