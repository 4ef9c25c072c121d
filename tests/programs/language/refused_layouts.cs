// The layouts that C# accepts and the runtime refuses, wherever the type is named, and the nearest ones that it allows.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[StructLayout(LayoutKind.Explicit)] struct Either<T> { [FieldOffset(0)] public long Bits; }
class Outer<T> { [StructLayout(LayoutKind.Explicit)] public struct Nested { [FieldOffset(0)] public int Value; } }

class Automatic { public int Id; }
[StructLayout(LayoutKind.Sequential)] class Ordered { public int Id; }
[StructLayout(LayoutKind.Sequential)] class OrderedOverAutomatic : Automatic { public static int Count; public static int One() => 1; }
[StructLayout(LayoutKind.Explicit)] class ExplicitOverAutomatic : Automatic { [FieldOffset(0)] public int Side; }
[StructLayout(LayoutKind.Explicit)] class ExplicitOverOrdered : Ordered { [FieldOffset(4)] public string Name; }
[StructLayout(LayoutKind.Explicit)] class MisalignedByBase : Ordered { [FieldOffset(0)] public string Name; }
class Heir : OrderedOverAutomatic;

struct Named { public string Name; public byte Tag; }
[StructLayout(LayoutKind.Explicit)] struct Misaligned { [FieldOffset(4)] public object Value; public static int One() => 1; }
[StructLayout(LayoutKind.Explicit)] struct NumberOverReference { [FieldOffset(8)] public object Value; [FieldOffset(12)] public int Half; }
[StructLayout(LayoutKind.Explicit)] struct ReferenceOverNumber { [FieldOffset(12)] public int Half; [FieldOffset(8)] public object Value; }
[StructLayout(LayoutKind.Explicit)] struct ReferenceOverStruct { [FieldOffset(0)] public Named Named; [FieldOffset(8)] public object Value; }
[StructLayout(LayoutKind.Explicit)] struct TwoReferences { [FieldOffset(0)] public Named Named; [FieldOffset(0)] public object Value; }
[StructLayout(LayoutKind.Explicit)] ref struct SpanOverNumber { [FieldOffset(0)] public Span<int> Span; [FieldOffset(0)] public long Bits; }
class HoldsMisaligned { public Misaligned Inner; }
class RefersToRefused { public OrderedOverAutomatic Other; }

[StructLayout(LayoutKind.Explicit)] struct Farthest { [FieldOffset((1 << 27) - 8)] public byte Value; }
[StructLayout(LayoutKind.Explicit)] struct TooFar { [FieldOffset((1 << 27) - 7)] public byte Value; }
[StructLayout(LayoutKind.Sequential, Size = 1 << 28)] struct Huge { public byte First; }
struct AfterHuge { public Huge Huge; public int Next; }
struct BeforeHuge { public int First; public Huge Huge; }
class HoldsHuge { public Huge Huge; }

[InlineArray(2), StructLayout(LayoutKind.Sequential, Size = 32)] struct SizedInlineArray { int element; }
[InlineArray(1 << 26)] struct LongInlineArray { int element; }

static class Program
{
    static object nothing = null;

    static void Try(Func<object> use, [CallerArgumentExpression(nameof(use))] string label = "")
    {
        try { Console.WriteLine($"{label}: {use()}"); }
        catch (TypeLoadException e) { Console.WriteLine($"{label}: {e.Message}"); }
    }

    static void Main()
    {
        Try(() => new Either<int> { Bits = 7 }.Bits);
        Try(() => typeof(Either<>));
        Try(() => new Outer<int>.Nested().Value);
        Try(() => new OrderedOverAutomatic());
        Try(() => OrderedOverAutomatic.Count);
        Try(() => OrderedOverAutomatic.One());
        Try(() => nothing is ExplicitOverAutomatic);
        Try(() => new ExplicitOverOrdered { Name = "allowed" }.Name);
        Try(() => new MisalignedByBase());
        Try(() => new Heir());
        Try(() => typeof(Misaligned));
        Try(() => Misaligned.One());
        Try(() => new Misaligned[1]);
        Try(() => new List<Misaligned>());
        Try(() => Array.Empty<Misaligned>());
        Try(() => new NumberOverReference());
        Try(() => new ReferenceOverNumber());
        Try(() => new ReferenceOverStruct());
        Try(() => new TwoReferences { Value = "allowed" }.Named.Name);
        Try(() => typeof(SpanOverNumber));
        Try(() => typeof(HoldsMisaligned));
        Try(() => new RefersToRefused());
        Try(() => typeof(Farthest));
        Try(() => typeof(TooFar));
        Try(() => typeof(AfterHuge));
        Try(() => typeof(BeforeHuge));
        Try(() => typeof(HoldsHuge));
        Try(() => typeof(SizedInlineArray));
        Try(() => typeof(LongInlineArray));
    }
}
