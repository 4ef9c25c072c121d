// Value types: layout, inline arrays, fixed buffers, ref fields, copies, and results that alias arguments.
// also: stress
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[StructLayout(LayoutKind.Explicit)]
struct Union
{
    [FieldOffset(0)] public long Whole;
    [FieldOffset(0)] public double Real;
    [FieldOffset(1)] public short Odd;
    [FieldOffset(4)] public uint High;
}

[StructLayout(LayoutKind.Sequential, Pack = 1)] struct Packed { public byte A; public long B; public short C; }
[StructLayout(LayoutKind.Sequential, Size = 21)] struct Sized { public byte A; }
struct Padded { public byte A; public long B; public short C; }
struct Empty { }
[InlineArray(4)] struct Four<T> { T first; }
unsafe struct Buffered { public byte Tag; public fixed int Items[5]; }
record struct Quad(long A, long B, long C, long D);
record struct Mixed(float X, int Y, double Z);

struct Counter
{
    public int Count;
    public int Next() => ++Count;
}

ref struct Cursor(ref int target)
{
    public ref int Target = ref target;
}

static unsafe class Program
{
    static Quad shared;
    static readonly Counter frozen;

    static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");

    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Quad Reverse(in Quad q) { Quad r = default; r.A = q.D; r.B = q.C; r.C = q.B; r.D = q.A; return r; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Quad RotateShared() { Quad r = default; r.A = shared.B; r.B = shared.C; r.C = shared.D; r.D = shared.A; return r; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Quad FailHalfway(bool fail) { Quad r = default; r.A = 99; if (fail) throw new InvalidOperationException(); return r; }

    [MethodImpl(MethodImplOptions.NoInlining)] static long ByValue(Quad q) { shared.A = -1; q.B = -2; return q.A + q.B; }
    [MethodImpl(MethodImplOptions.NoInlining)] static long Both(Quad copy, ref Quad same) { same.A = 50; return copy.A; }
    static long First(Quad q, long unused) => q.A;
    static int Advance(in Counter c) => c.Next() + c.Next();

    static void Main()
    {
        Show("sizes", (sizeof(Union), sizeof(Packed), sizeof(Padded), sizeof(Sized), sizeof(Empty), sizeof(Buffered)));
        Show("inline sizes", (sizeof(Four<byte>), sizeof(Four<Packed>), Unsafe.SizeOf<Four<string>>()));

        var union = new Union { Real = -1.5 };
        union.Odd = -2;
        Show("union", $"{union.Whole:x} {union.High:x} {Hide(union).Odd}");

        var packed = new Packed[3];
        for (int i = 0; i < 3; i++) packed[i] = Hide(new Packed { A = (byte)i, B = -1 - i, C = 0x1234 });
        Show("packed bytes", Convert.ToHexString(MemoryMarshal.AsBytes(packed.AsSpan())));

        Four<string> names = default;
        for (int i = 0; i < 4; i++) names[i] = new string((char)('a' + i), i + 1);
        Four<string> copy = Hide(names);
        names[3] = "changed";
        Show("inline array", (copy[0], copy[3], names[^1], ((Span<string>)copy).Length));
        try { copy[Hide(4)] = ""; } catch (IndexOutOfRangeException) { Show("inline array bound", "checked"); }

        Buffered buffer = default;
        for (int i = 0; i < 5; i++) buffer.Items[i] = i * i;
        Buffered other = Hide(buffer);
        buffer.Items[4] = 0;
        Show("fixed buffer", (other.Items[4], buffer.Items[4], (byte*)other.Items - &other.Tag));

        int first = 1, second = 2;
        var cursor = new Cursor(ref first);
        cursor.Target += 10;
        cursor.Target = ref second;
        cursor.Target += 20;
        Show("ref field", (first, second, Unsafe.IsNullRef(ref default(Cursor).Target)));

        var q = new Quad(1, 2, 3, 4);
        q = Reverse(in q);
        Show("result aliases argument", q);
        q = new Quad(q.D, q.A, q.B, q.C);
        Show("constructed from itself", q);
        shared = q;
        shared = RotateShared();
        Show("result aliases static", shared);
        try { q = FailHalfway(Hide(true)); } catch (InvalidOperationException) { Show("result untouched by throw", q); }
        Show("argument is a copy", (ByValue(shared), shared));
        Show("copy beside reference", (Both(q, ref q), q.A));
        Show("copied before later argument", (First(q, q.A = 7), q.A));
        Show("registers", (Hide(new Mixed(1.5f, -2, 1e100)), Hide((1f, 2f, 3f)), Hide(((byte)1, (byte)2, (byte)3))));

        var counters = new Counter[1];
        counters[0].Next();
        object box = counters[0];
        ((Counter)box).Next();
        Unsafe.Unbox<Counter>(box).Next();
        Show("defensive copies", (frozen.Next(), frozen.Next(), Advance(counters[0]), counters[0].Count, ((Counter)box).Count));
        Show("default equality", (box.Equals(new Counter { Count = 2 }), box.Equals(counters[0]), new Empty().Equals(new Empty())));
    }
}
