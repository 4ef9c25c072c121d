//! `cilc size` accounts for the whole executable.

use cilc_tests::sandbox;
use serde_json::Value;

use crate::cilc;

const SOURCE: &str = r#"
    System.Console.WriteLine(Shop.Box<int>.Item.Label() + Shop.Box<long>.Item.Label() + Shop.Box<string>.Item.Label());
    namespace Shop { static class Box<T> {
        public static class Item { public static string Label() => "LITERAL".ToString(); } } }"#;
const LITERAL_LENGTH: usize = 5000;

fn bytes(node: &Value) -> usize {
    node["bytes"].as_u64().unwrap() as usize
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|node| node["name"] == name).unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn sum_of_leaves(node: &Value) -> usize {
    let sum = node["children"].as_array().map_or(bytes(node), |children| children.iter().map(sum_of_leaves).sum());
    assert_eq!(sum, bytes(node), "{}", node["name"]);
    sum
}

#[test]
fn every_byte_has_one_owner() {
    let sandbox = sandbox!();
    sandbox.csharp("app.dll", &[], &SOURCE.replace("LITERAL", &"x".repeat(LITERAL_LENGTH)));
    for flags in ["-O0", "-O0 --strip"] {
        cilc(&sandbox, &format!("build app.dll {flags}")).succeeds_quietly();
        let output = cilc(&sandbox, &format!("size app.dll --format json {flags}")).succeeds_quietly();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(sum_of_leaves(&report), sandbox.read("app").len());

        let path = ["app", "Shop", "Box<T>.Item", "Label()"];
        let method = path.iter().fold(&report, |node, name| named(&node["children"], name));
        assert!((2 * LITERAL_LENGTH..3 * LITERAL_LENGTH).contains(&bytes(method)), "{method}");
        assert_eq!(named(&report["generics"], "Shop.Box<T>.Item")["instantiations"], 3);
        assert!(bytes(named(&report["tiers"], "hot")) > 0 && bytes(named(&report["tiers"], "IL only")) == 0);
    }

    let text = cilc(&sandbox, "size app.dll -O0 --limit 500").succeeds_quietly().text();
    assert!(text.contains("%  Shop.Box<T>.Item.Label()  in app\n"), "{text}");
    let page = cilc(&sandbox, "size app.dll -O0 --format html").succeeds_quietly().text();
    assert!(page.starts_with("<!DOCTYPE html>") && page.contains(r"Box\u003cT>.Item"));
}
