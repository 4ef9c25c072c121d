//! C# programs of any size, for measuring how a build grows. Each prints a number that depends on all of its code.

use std::fmt::Write;

const METHODS_PER_CLASS: usize = 50;
/// What the C# compiler makes of each statement of [`long_method`].
const INSTRUCTIONS_PER_STATEMENT: usize = 22;

/// Different methods, each with a loop, a branch and array accesses.
pub fn methods(count: usize) -> String {
    let classes = count / METHODS_PER_CLASS;
    let mut source = "var data = new int[16 + args.Length];\nlong sum = 0;\n".to_owned();
    (0..classes).for_each(|class| writeln!(source, "sum += C{class}.All(data);").unwrap());
    source += "System.Console.WriteLine(sum);\n";
    for class in 0..classes {
        let numbers = class * METHODS_PER_CLASS + 1..(class + 1) * METHODS_PER_CLASS;
        let calls: Vec<_> = numbers.clone().map(|n| format!("M{n}(data)")).collect();
        writeln!(source, "static class C{class} {{ public static long All(int[] data) => {};", calls.join(" + "))
            .unwrap();
        for n in numbers {
            let step = format!("if (data[i] > x) x ^= data[i]; else data[i] = x * {n} + i;");
            let body = format!("int x = {n}; for (int i = 0; i < data.Length; i++) {{ {step} }} return x;");
            writeln!(source, "static long M{n}(int[] data) {{ {body} }}").unwrap();
        }
        source += "}\n";
    }
    source
}

/// One method of this many IL instructions, with a branch and two array accesses in every statement.
pub fn long_method(instructions: usize) -> String {
    let mut source = "var data = new int[16 + args.Length];\nint x = args.Length;\n".to_owned();
    for n in 1..=instructions / INSTRUCTIONS_PER_STATEMENT {
        writeln!(source, "if (data[x & 15] > {n}) x ^= {n}; else data[x & 7] = ++x;").unwrap();
    }
    source + "System.Console.WriteLine(x);\n"
}

/// Record types, each projected to and from `int`. Fusing every pair of `Select`s would be quadratic.
pub fn records(count: usize) -> String {
    let mut source =
        "using System.Linq;\nvar numbers = Enumerable.Range(args.Length, 9).ToList();\nlong sum = 0;\n".to_owned();
    for n in 0..count {
        writeln!(source, "sum += numbers.Select(i => new R{n}(i + {n})).Select(r => r.Value).Sum();").unwrap();
    }
    source += "System.Console.WriteLine(sum);\n";
    (0..count).for_each(|n| writeln!(source, "record R{n}(int Value);").unwrap());
    source
}
