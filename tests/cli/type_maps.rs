//! `TypeMapping` over several assemblies.

use cilc_tests::sandbox;

use crate::cilc;

const USING: &str = "using System; using System.Runtime.InteropServices;";

#[test]
fn a_type_map_has_the_entries_of_the_assemblies_that_it_targets() {
    let sandbox = sandbox!();
    let compile = |name: &str, flags: &[&str], source: &str| sandbox.csharp(name, flags, &format!("{USING} {source}"));
    let library = ["-target:library"];
    compile("Gone.dll", &library, "public class Lost;");
    compile(
        "Far.dll",
        &["-target:library", "-r:Gone.dll"],
        r#"[assembly: TypeMap<int>("far", typeof(Far)), TypeMap<int>("lost", typeof(Lost))]
           [assembly: TypeMapAssociation<int>(typeof(string), typeof(Far)), TypeMapAssemblyTarget<int>("Near")]
           class Far;"#,
    );
    compile(
        "Near.dll",
        &library,
        r#"[assembly: TypeMap<int>("near", typeof(Near)), TypeMap<long>("near", typeof(Near))]
           [assembly: TypeMapAssemblyTarget<int>("Far, Version=0.0.0.0")]
           class Near;"#,
    );
    compile(
        "app.dll",
        &[],
        r#"[assembly: TypeMapAssemblyTarget<int>("Near")]
           var map = TypeMapping.GetOrCreateExternalTypeMapping<int>();
           Console.WriteLine($"{map["near"]} {map["far"]} {TypeMapping.GetOrCreateProxyTypeMapping<int>()[typeof(string)]}");
           Console.WriteLine(TypeMapping.GetOrCreateExternalTypeMapping<long>().TryGetValue("near", out _));
           try { _ = map["lost"]; } catch (System.IO.FileNotFoundException) { Console.WriteLine("lost"); }"#,
    );
    std::fs::remove_file(sandbox.path("Gone.dll")).unwrap();
    cilc(&sandbox, "run app.dll -O0 --closed").succeeds_quietly().prints("Near Far Far\nFalse\nlost\n");
}
