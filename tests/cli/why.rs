//! `cilc why`.

use cilc_tests::sandbox;

use crate::cilc;

#[test]
fn it_prints_the_chain_from_the_entry_point() {
    let sandbox = sandbox!();
    let source = "
        class Shop {
            static void Main() => Open();
            static void Open() { Restock(1); Restock(1L); }
            static void Restock(int count) => System.Console.WriteLine(count);
            static void Restock(long count) => System.Console.WriteLine(count);
            static void Demolish() {}
        }";
    sandbox.csharp("shop.dll", &[], source);

    let text = cilc(&sandbox, "why shop.dll Shop.Restock --limit 1").succeeds_quietly().text();
    let steps = ["Shop.Main", "Shop.Open", "Shop.Restock", "1 more"].map(|step| text.rfind(step).expect(&text));
    assert!(steps.is_sorted(), "{text}");

    cilc(&sandbox, "why shop.dll Shop.Demolish").fails_with("CILC1301", &["Shop.Demolish"]);
    cilc(&sandbox, "why shop.dll Shop.Restok").fails_with("CILC1301", &["Shop.Restock"]);
}

#[test]
fn a_very_large_project_is_compiled_only_as_far_as_it_is_used() {
    let sandbox = sandbox!();
    for (name, count) in [("Small", 2), ("Large", 21_000)] {
        let methods: String = (0..count).map(|number| format!("public static int M{number}() => {number};")).collect();
        sandbox.csharp(&format!("{name}.dll"), &["-target:library"], &format!("public class {name} {{ {methods} }}"));
    }
    let source = r#"System.Console.WriteLine(Small.M0() + (int)typeof(Large).GetMethod("M" + (args.Length + 7)).Invoke(null, null));"#;
    sandbox.csharp("App.dll", &["-r:Small.dll", "-r:Large.dll"], source);
    let deps = r#"{ "runtimeTarget": { "name": "net" }, "targets": { "net": {
        "Small/1": { "runtime": { "Small.dll": {} } }, "Large/1": { "runtime": { "Large.dll": {} } } } },
        "libraries": { "Small/1": { "type": "project" }, "Large/1": { "type": "project" } } }"#;
    sandbox.write("App.deps.json", deps);
    let is_whole = |method| cilc(&sandbox, &format!("why App.dll {method}")).text().contains("compiled whole");
    assert_eq!(["Small.M1", "Large.M20999"].map(is_whole), [true, false]);
    cilc(&sandbox, "run App.dll -O0").succeeds_quietly().prints("7\n");
}
