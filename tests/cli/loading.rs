//! What an open program carries besides its code, and the code that it loads.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::msbuild::{PUBLISH, project};
use crate::settings::configure;
use crate::{cilc, execute, properties, replace_text, tool};

fn write_resx(sandbox: &Sandbox, name: &str, greeting: &str) {
    sandbox.write(name, format!(r#"<root><data name="Greeting"><value>{greeting}</value></data></root>"#));
}

#[test]
fn publish_embeds_resources_satellites_and_projects_that_no_code_names() {
    let sandbox = sandbox!();
    sandbox.write("Plugin/Plugin.csproj", project("", ""));
    sandbox
        .write("Plugin/Greeter.cs", r#"public class Greeter { public override string ToString() => "plugged in"; }"#);
    write_resx(&sandbox, "Plugin/Words.resx", "Bye");
    write_resx(&sandbox, "Plugin/Words.fr.resx", "Au revoir");
    let items = r#"<ProjectReference Include="../Plugin/Plugin.csproj" /><EmbeddedResource Include="notes.txt" />"#;
    sandbox.write("App/App.csproj", project("<OutputType>Exe</OutputType>", items));
    sandbox.write("App/notes.txt", "a note");
    for (culture, greeting) in [("", "Hello"), (".de", "Hallo"), (".de-CH", "Grüezi")] {
        write_resx(&sandbox, &format!("App/Words{culture}.resx"), greeting);
    }
    sandbox.write(
        "App/App.cs",
        r#"using System; using System.Globalization; using System.Reflection; using System.Resources;
           Assembly app = Assembly.GetExecutingAssembly(), plugin = Assembly.Load("Plugin");
           Console.WriteLine(new System.IO.StreamReader(app.GetManifestResourceStream("App.notes.txt")).ReadToEnd());
           Console.WriteLine(plugin.CreateInstance("Greeter"));
           ResourceManager hello = new("App.Words", app), bye = new("Plugin.Words", plugin);
           foreach (var culture in Array.ConvertAll(["de-CH", "de-AT", "fr-FR"], CultureInfo.GetCultureInfo))
               Console.WriteLine($"{hello.GetString("Greeting", culture)}, {bye.GetString("Greeting", culture)}");
           Console.WriteLine(app.GetSatelliteAssembly(new CultureInfo("de")).GetName().CultureName);
           var own = new System.Runtime.Loader.AssemblyLoadContext("own");
           own.LoadFromAssemblyPath(plugin.Location).GetSatelliteAssembly(new CultureInfo("fr"));
           Console.WriteLine(string.Join(" ", System.Linq.Enumerable.Select(own.Assemblies, it => it.GetName().Name)));"#,
    );
    let expected = "a note\nplugged in\nGrüezi, Bye\nHallo, Bye\nHello, Au revoir\nde\nPlugin Plugin.resources\n";

    cilc(&sandbox, "init App").succeeds_quietly();
    tool(&sandbox, &format!("{PUBLISH} App -o out")).succeeds();
    assert_eq!(sandbox.files("out").len(), 3, "{:?}", sandbox.files("out"));
    execute(&sandbox, "out/App").prints(expected);

    replace_text(&sandbox, "App/Words.de.resx", "Hallo", "Guten Tag");
    tool(&sandbox, &format!("{PUBLISH} App -o out --no-restore")).succeeds();
    execute(&sandbox, "out/App").prints(&expected.replace("Hallo", "Guten Tag"));
}

#[test]
fn when_closed_generating_or_loading_code_throws_and_warns_unless_a_library_or_a_test_guards_it() {
    let sandbox = sandbox!();
    let library = r#"
        public static class Library {
            public static string Probe() {
                try { new System.Reflection.Emit.DynamicMethod("m", null, null); return "emitted"; }
                catch (System.PlatformNotSupportedException) { return "fell back"; }
            }
        }"#;
    sandbox.csharp("library.dll", &["-target:library"], library);
    let source = r#"
        using System; using System.Reflection; using System.Reflection.Emit; using System.Runtime.Loader;
        static class App {
            static void Method() => new DynamicMethod("m", null, null);
            static void Builder() => AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("a"), AssemblyBuilderAccess.Run);
            static void File() => Assembly.LoadFrom("library.dll");
            static void Bytes() => Assembly.Load(new byte[1]);
            static void Context() => AssemblyLoadContext.Default.LoadFromAssemblyPath("/library.dll");
            static void Guarded() {
                if (System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported) new DynamicMethod("m", null, null);
            }
            static void Main() {
                foreach (Action action in new[] { Method, Builder, File, Bytes, Context, Guarded })
                    try { action(); Console.Write("ran "); } catch (PlatformNotSupportedException) { Console.Write("threw "); }
                Console.WriteLine(Library.Probe());
            }
        }"#;
    sandbox.csharp("app.dll", &["-r:library.dll"], source);
    sandbox.write("app.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));

    let built = cilc(&sandbox, "build app.dll -O0 --closed").succeeds();
    // `AssemblyLoadContext.Default` needs metadata, so `Context` throws before it can load anything.
    assert_eq!(built.stderr.matches("CILC2005").count(), 4, "{}", built.stderr);
    built.mentions(&[
        "App.Method() may throw",
        "Reflection.Emit",
        "App.Bytes() may throw",
        "from a file or from bytes",
    ]);
    execute(&sandbox, "app").prints("threw threw threw threw threw ran fell back\n");
}

#[test]
fn a_program_opens_only_if_it_can_really_generate_code() {
    let sandbox = sandbox!();
    let regex = |options| {
        format!("System.Console.Write(System.Text.RegularExpressions.Regex.IsMatch(args[0], args[1]{options}));")
    };
    let cases = [
        (
            "System.Console.Write(System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported);".to_owned(),
            "closed",
        ),
        (regex(""), "closed"),
        (regex(", System.Text.RegularExpressions.RegexOptions.Compiled"), "open"),
        (
            "using System.Text.RegularExpressions; return new Regex(args[0], RegexOptions.Compiled).Count(args[1]);"
                .to_owned(),
            "open",
        ),
        (
            "static int Deep<T>(int n) => n == 0 ? 0 : Deep<T[]>(n - 1); return Deep<int>(args.Length);".to_owned(),
            "open",
        ),
    ];
    for (source, kind) in cases.iter().rev() {
        sandbox.csharp("app.dll", &[], source);
        let said = cilc(&sandbox, "why app.dll").succeeds().text();
        assert!(said.starts_with(&format!("The program is {kind}")), "{source}: {said}");
    }
    cilc(&sandbox, "run app.dll -O0").prints("True");
    cilc(&sandbox, "run app.dll -O0 --closed").prints("False");
}

/// Builds and runs statements that are compiled at run time, so that the build follows none of their calls.
fn run_late(sandbox: &Sandbox, statements: &str, types: &str) {
    let source = format!(
        r#"using System; using System.Reflection;
           typeof(Late).GetMethods()[0].MakeGenericMethod(typeof(decimal)).Invoke(null, null);
           class Late {{ public static void Run<T>() {{ {statements} }} }}
           {types}"#
    );
    sandbox.csharp("app.dll", &[], &source);
    configure(sandbox, r#""System.Globalization.Invariant": true"#);
    cilc(sandbox, "build app.dll -O0").succeeds_quietly();
    execute(sandbox, "app").matches(&Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds(), statements);
}

#[test]
fn what_a_member_of_the_framework_loads_by_name_is_carried() {
    let sandbox = sandbox!();
    run_late(
        &sandbox,
        "Console.WriteLine(typeof(Item).GetCustomAttribute<System.ComponentModel.DefaultValueAttribute>().Value);",
        r#"[System.ComponentModel.DefaultValue(typeof(Guid), "3f2504e0-4f89-11d3-9a0c-0305e82c3301")] class Item { }"#,
    );
    let principal =
        "AppDomain.CurrentDomain.SetPrincipalPolicy(0); Console.WriteLine(System.Threading.Thread.CurrentPrincipal);";
    run_late(&sandbox, principal, "");
    run_late(
        &sandbox,
        r#"new Key().FromXmlString("<RSAKeyValue><Modulus>AQID</Modulus><Exponent>AQAB</Exponent></RSAKeyValue>");"#,
        "class Key : System.Security.Cryptography.RSA {
            public override System.Security.Cryptography.RSAParameters ExportParameters(bool all) => default;
            public override void ImportParameters(System.Security.Cryptography.RSAParameters key) =>
                Console.WriteLine(Convert.ToHexString(key.Modulus));
        }",
    );
}

#[test]
fn only_a_program_that_can_ask_for_any_type_carries_all_that_its_assemblies_name() {
    let sandbox = sandbox!();
    let carries_metadata_reader =
        || String::from_utf8_lossy(&sandbox.read("app")).contains("System.Reflection.Metadata~");
    // Expression trees name `AssemblyBuilder`, whose assembly has another class that names the reader.
    let compile = "Console.WriteLine(System.Linq.Expressions.Expression.Lambda<Func<T>>(
        System.Linq.Expressions.Expression.Default(typeof(T))).Compile()());";
    run_late(&sandbox, compile, "");
    assert!(!carries_metadata_reader());

    let ask =
        r#"Console.WriteLine(Assembly.Load(string.Join('.', "System", "Reflection", "Metadata")).GetName().Name);"#;
    run_late(&sandbox, &format!("{compile} {ask}"), "");
    assert!(carries_metadata_reader());
}
