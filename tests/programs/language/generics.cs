// Generics: bounded polymorphic recursion, exact types in shared code, Nullable boxing and casts.
// also: stress
using System;
using System.Collections.Generic;
using System.Numerics;
using System.Runtime.CompilerServices;

record struct Wrap<T>(T Inner);
class Link<T> { public Link<Link<T>> Deeper() => new(); }
class Outer<T> { public static int Count; public class Inner<U> { public string Names() => typeof(T).Name + "+" + typeof(U).Name; } }
struct Initialised { public int Value; public Initialised() => Value = 42; }
class Made { public string Text = "made"; }
class Refuses { public Refuses() => throw new FormatException(); }
enum Small : byte { One = 1 }

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;

    static void Show(string label, Func<object> work)
    {
        try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    static T Cast<T>(object value) => (T)value;
    static object Box<T>(T value) => value;
    static bool Is<T>(object value) => value is T;
    static bool IsNull<T>(T value) => value == null;
    static U Reinterpret<T, U>(T value) => (U)(object)value;
    static T Make<T>() where T : new() => new T();
    static int Count<T>() => ++Outer<List<T>>.Count;
    static Func<Type> Capture<T>() => () => typeof(Dictionary<T, T[]>);
    static int SizeOfAny<T>(T value) where T : allows ref struct => Unsafe.SizeOf<T>();

    static string Traits<T>() =>
        $"{typeof(T).IsValueType} {default(T) == null} {typeof(T) == typeof(string)} {RuntimeHelpers.IsReferenceOrContainsReferences<T>()} {new T[0]}";

    static T Total<T>(params int[] values) where T : INumber<T>
    {
        T total = T.Zero;
        foreach (int value in values) total = checked(total + T.CreateTruncating(value));
        return total;
    }

    static void Main()
    {
        Show("expanding members", () => new Link<int>().Deeper().Deeper());
        Show("nested type", () => (new Outer<int>.Inner<string>().Names(), new Outer<object>.Inner<Small>().Names()));
        Show("statics", () => (Count<string>(), Count<object>(), Count<string>(), Count<int>(), ++Outer<List<string>>.Count));
        Show("captured type", () => (Capture<string>()(), Capture<Wrap<object>>()()));
        Show("int traits", Traits<int>);
        Show("nullable traits", Traits<int?>);
        Show("string traits", Traits<string>);
        Show("wrapped traits", Traits<Wrap<string>>);

        Show("box empty", () => Box<int?>(null));
        Show("box full", () => Box(Hide<int?>(5)).GetType());
        Show("box struct", () => Box(Hide<Wrap<string>?>(new("w"))));
        Show("boxes are distinct", () => ReferenceEquals(Box(1), Box(1)));
        Show("unbox null as nullable", () => Cast<int?>(Hide<object>(null)).HasValue);
        Show("unbox as nullable", () => Cast<int?>(Hide<object>(5)));
        Show("unbox as wrong nullable", () => Cast<long?>(Hide<object>(5)));
        Show("unbox null", () => Cast<int>(null));
        Show("enum as byte", () => (Reinterpret<Small, byte>(Small.One), Reinterpret<byte, Small>(1)));
        Show("enum as int", () => Reinterpret<Small, int>(Small.One));
        Show("enum as nullable byte", () => Reinterpret<Small, byte?>(Small.One));
        Show("nullable as plain", () => Reinterpret<int?, int>(7));
        Show("empty nullable as plain", () => Reinterpret<int?, int>(null));
        Show("nullable as interface", () => Reinterpret<int?, IComparable<int>>(7).CompareTo(9));
        Show("exact struct", () => Cast<Wrap<object>>(Hide<object>(new Wrap<string>("w"))));
        Show("is", () => (Is<int?>(1), Is<int?>(null), Is<byte>(Small.One), Is<Enum>(Small.One), Is<ValueType>(""), Is<List<object>>(new List<string>())));
        Show("null tests", () => (IsNull(0), IsNull<int?>(null), IsNull(Hide<int?>(0)), IsNull<string>(null)));
        Show("lifted", () => (Hide<int?>(null) + 1, Hide<int?>(null) <= null, Hide<bool?>(null) | true, Hide<int?>(2) * 3));

        Show("new", () => (Make<Initialised>().Value, default(Initialised).Value, Make<Made>().Text, Make<int?>().HasValue));
        Show("new throws", () => Make<Refuses>());
        Show("ref struct argument", () => SizeOfAny<Span<int>>(stackalloc int[1]));
        Show("generic math", () => (Total<int>(200, 100), Total<double>(200, 100), Total<decimal>(200, 100), Total<Int128>(-200, 100)));
        Show("generic math overflow", () => Total<byte>(200, 100));
        Show("default comparers", () => (EqualityComparer<Small?>.Default.Equals(Small.One, null), Comparer<Small>.Default.Compare(0, Small.One) < 0,
            EqualityComparer<Wrap<string>>.Default.Equals(new("a"), new("a"))));
        Show("no ordering", () => Comparer<Made>.Default.Compare(new(), new()));
    }
}
