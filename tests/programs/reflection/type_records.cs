// What a Type knows without metadata, and the objects and arrays that can be made from one.
// also: closed
// also: stress
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;

Type[] types =
[
    typeof(int), typeof(void), typeof(string), typeof(Shade), typeof(int?), typeof(Pair[]), typeof(List<int>[,]), typeof(int*),
    typeof(Outer<int>.Inner<string[]>), typeof(Outer<>.Inner<>), typeof(IList<>), typeof(int).MakeByRefType(),
    typeof(Pair).MakeArrayType(1), typeof(Pair).MakePointerType(), typeof(Action), new Dictionary<Shade, Pair>().GetType(),
];
foreach (Type t in types)
{
    Console.WriteLine($"{t.Name} | {t.Namespace} | {t} | {t.FullName} | {t.Attributes} | {t.DeclaringType} | {t.BaseType}");
    Console.WriteLine($"  {t.IsValueType} {t.IsPrimitive} {t.IsEnum} {t.IsVisible} {t.ContainsGenericParameters} {Type.GetTypeCode(t)} "
        + $"{t.GetElementType()} <{string.Join(", ", t.GetGenericArguments().Select(a => a.Name))}> {t.Assembly.GetName().Name}");
}
Console.WriteLine(string.Join(" ", typeof(string[]).GetInterfaces().Select(i => i.Name)));
Console.WriteLine(string.Join(" ", typeof(List<Pair>).GetInterfaces().Select(i => i.Name)));
Console.WriteLine((typeof(Pair).MakeArrayType() == typeof(Pair[]), typeof(int).MakePointerType() == typeof(int*)));

Array made = Array.CreateInstance(typeof(Odd), 3);
made.SetValue(new Odd(1, 2, 3), 2);
made.SetValue(new Odd(4, 5, 6), 1);
Console.WriteLine(made + ": " + string.Join(" ", made.Cast<Odd>()));
Array bounded = Array.CreateInstance(typeof(string), [2], [5]);
bounded.SetValue("six", 6);
Console.WriteLine($"{bounded} {((Array)bounded.Clone()).GetValue(6)}");
Try(() => Array.CreateInstance(typeof(void), 1));
Try(() => Array.CreateInstance(typeof(int), [2], [int.MaxValue]));
Try(() => new byte[types.Length * 10_000, 100_000]);
Try(() => typeof(Span<int>).MakeArrayType());

foreach (Type t in new[] { typeof(Made), typeof(Odd), typeof(int?), typeof(Hidden), typeof(string), typeof(IDisposable), typeof(Outer<int>) })
    Try(() => Activator.CreateInstance(t));
Try(() => RuntimeHelpers.GetUninitializedObject(typeof(Made)));

var pair = new Pair { Number = 0.0, Text = "a", Maybe = float.NaN };
Pair[] others = [pair, pair with { Number = -0.0 }, pair with { Text = new string('a', 1) }, pair with { Text = null }, pair with { Maybe = null }];
Console.WriteLine(string.Join(" ", others.Select(other => pair.Equals(other) && pair.GetHashCode() == other.GetHashCode())));

static void Try(Func<object> action)
{
    try { Console.WriteLine(action()); }
    catch (Exception e) { Console.WriteLine(e.GetType().Name + ": " + e.Message); }
}

enum Shade { Light, Dark }
struct Pair { public double Number; public string Text; public float? Maybe; }
record struct Odd(byte A, byte B, byte C);
class Made { readonly int _value = 7; public override string ToString() => "made " + _value; }
class Hidden { Hidden() { } }
class Outer<T> { public Outer() => throw new InvalidOperationException(); public class Inner<U>; }
