// Formatting, listing and parsing, for each kind of underlying type and for members that share a value.
// also: stress
using System;
using System.Linq;

Describe<Shared>(0, 1, 2, 3, -1);
Describe<Bits>(0, 1, 3, 7, 8, -128, -125);
Describe<Wide>(0, 1, -1, long.MinValue);
Describe<Empty>(0, 65535);
Describe<ConsoleKey>(8, 65, 7);

foreach (string text in new[] { "A", "a", "A, C", " 5 ", "300", "", "Z" })
{
    Try(() => Enum.Parse<Bits>(text));
    Try(() => Enum.Parse(typeof(Wide), text, ignoreCase: true));
}
Try(() => Bits.A.ToString("Q"));
Try(() => Enum.GetName(typeof(Bits), 1000) ?? "no name");
Try(() => Enum.GetValues(typeof(int)));
Span<char> small = stackalloc char[3];
Console.WriteLine((Enum.TryFormat(Bits.AB | Bits.C, small, out int written), written));

static void Describe<T>(params long[] numbers) where T : struct, Enum
{
    Console.WriteLine($"{string.Join(",", Enum.GetNames<T>().Take(6))} = {string.Join(",", Enum.GetValues<T>().Take(6))}");
    Console.WriteLine(string.Join(",", Enum.GetValues(typeof(T)).Cast<T>().Take(6).Select(value => value.ToString("D"))));
    foreach (long number in numbers)
    {
        object boxed = Enum.ToObject(typeof(T), number);
        var value = (T)boxed;
        Console.WriteLine($"  {value} | {value:F} | {value:D} | {value:X} | {boxed} | {Enum.GetName(value)} | {Enum.IsDefined(value)}");
    }
}

static void Try(Func<object> action)
{
    try { Console.WriteLine(action()); }
    catch (Exception e) { Console.WriteLine(e.GetType().Name + ": " + e.Message); }
}

enum Shared { C = 2, A = 1, B = 1 }
[Flags] enum Bits : sbyte { Sign = -128, A = 1, B = 2, AB = 3, C = 4 }
enum Wide : ulong { A = 1, Top = 1ul << 63 }
enum Empty : ushort { }
