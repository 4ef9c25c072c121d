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
