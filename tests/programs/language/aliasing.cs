// Memory may be seen through several types and names at once, and stores before a fault are all visible.
// also: stress
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Cell { public int Value; public int[] Items; }
struct Halves { public short Low, High; }

static unsafe class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static int[] table;
    static int total;

    static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");
    static int[] Ramp(int length) => Enumerable.Range(1, length).ToArray();
    static long Digest(int[] values) => values.Aggregate(0L, (sum, value) => sum * 31 + value);

    [MethodImpl(Opaque)] static int IntThenFloat(ref int i, ref float f) { i = 1; f = 2; return i; }
    [MethodImpl(Opaque)] static int FieldThenRef(Cell c, ref byte b) { c.Value = 0x100; b = 7; return c.Value; }
    [MethodImpl(Opaque)] static long SignedThenUnsigned(int[] a, uint[] b) { a[0] = 1; b[0] = uint.MaxValue; return a[0]; }
    [MethodImpl(Opaque)] static int ElementThenSpan(int[] a, Span<double> d) { a[1] = 5; d[0] = 1.0; return a[1]; }
    [MethodImpl(Opaque)] static int ElementThenStruct(int[] a, Span<Halves> h) { a[0] = 0; h[0].High = 1; return a[0]; }
    [MethodImpl(Opaque)] static int ReadOnlyChanges(in int seen, ref int same) { int before = seen; same++; return seen - before; }
    [MethodImpl(Opaque)] static void AddToStatic(ref int step) { for (int i = 0; i < 10; i++) total += step; }
    [MethodImpl(Opaque)] static void Propagate(ReadOnlySpan<int> from, Span<int> to) { for (int i = 0; i < to.Length; i++) to[i] = from[i] + 2; }
    [MethodImpl(Opaque)] static void Accumulate(int[] a, ref int sum) { for (int i = 0; i < a.Length; i++) sum += a[i]; }
    [MethodImpl(Opaque)] static void Replace(int i) { if (i == 20) table = new int[30]; }
    [MethodImpl(Opaque)] static void FillTable(int count) { for (int i = 0; i < count; i++) { table[i] = i + 1; Replace(i); } }
    [MethodImpl(Opaque)] static void FillCell(Cell c, ref int[] slot) { for (int i = 0; i < c.Items.Length; i++) { c.Items[i] = 9; if (i == 4) slot = new int[7]; } }
    [MethodImpl(Opaque)] static void Triple(int[] from, int[] to, int count) { for (int i = 0; i < count; i++) to[i] = from[i] * 3; }
    [MethodImpl(Opaque)] static void Backwards(int[] to, int stop) { for (int i = to.Length - 1; i >= stop; i--) to[i] = -i; }
    [MethodImpl(Opaque)] static void ClearBoth(int[] a, int[] b) { for (int i = 0; i < a.Length; i++) { a[i] = 0; b[i] = 0; } }
    [MethodImpl(Opaque)] static void CheckedScale(int[] a) { for (int i = 0; i < a.Length; i++) a[i] = checked(a[i] * 30_000_000); }
    [MethodImpl(Opaque)] static void SumIntoStatic(int[] a, int count) { for (int i = 0; i < count; i++) total += a[i]; }

    [MethodImpl(Opaque)]
    static int FromOneToAnother(ref int origin)
    {
        int local = 1;
        Unsafe.AddByteOffset(ref origin, Unsafe.ByteOffset(ref origin, ref local)) = 2;
        return local;
    }

    [MethodImpl(Opaque), SkipLocalsInit]
    static int AfterReadingGarbage()
    {
        int* garbage = stackalloc int[4];
        switch (garbage[1]) { case 5: total++; break; case 6: total--; break; }
        return garbage[2] == garbage[2] ? 7 : 8;
    }

    static void Faulting(string label, int length, Action<int[]> work)
    {
        int[] values = Ramp(length);
        string outcome = "finished";
        try { work(values); }
        catch (Exception e) { outcome = e.GetType().Name; }
        Show($"{label} {length}", (outcome, Digest(values)));
    }

    static void Main()
    {
        int number = 0;
        Show("int and float", IntThenFloat(ref number, ref Unsafe.As<int, float>(ref number)));
        *(float*)&number = -0f;
        Show("local through a pointer", number);
        Show("in parameter", ReadOnlyChanges(in number, ref number));
        Show("one variable from another", FromOneToAnother(ref number));
        Show("memory that was never written", AfterReadingGarbage());
        var cell = new Cell { Items = new int[100] };
        Show("field and byte", FieldThenRef(cell, ref Unsafe.As<int, byte>(ref cell.Value)));
        int[] a = Ramp(100);
        Show("int[] and uint[]", SignedThenUnsigned(a, (uint[])(object)a));
        Show("int[] and doubles", ElementThenSpan(a, MemoryMarshal.Cast<int, double>(a.AsSpan())));
        Show("int[] and structs", ElementThenStruct(a, MemoryMarshal.Cast<int, Halves>(a.AsSpan())));
        total = 1;
        AddToStatic(ref total);
        Show("static and ref", total);

        foreach (int gap in new[] { 0, 1, 3, 8, 33 })
        {
            Faulting($"forward overlap {gap} of", 200, v => Propagate(v, v.AsSpan(gap)));
            Faulting($"backward overlap {gap} of", 200, v => Propagate(v.AsSpan(gap), v.AsSpan(0, 160)));
            Faulting($"overlapping copy {gap} of", 200, v => v.AsSpan(0, 160).CopyTo(v.AsSpan(gap)));
        }
        Faulting("sum into an element of", 100, v => Accumulate(v, ref v[50]));
        Faulting("static replaced", 100, v => { table = v; FillTable(100); });
        Show("replacement", Digest(table));
        FillCell(cell, ref cell.Items);
        Show("field replaced", string.Join(",", cell.Items));

        foreach (int length in new[] { 0, 1, 7, 64, 101, 1023 })
        {
            Faulting("short target", length, v => Triple(Ramp(2000), v, 2000));
            Faulting("short source", length, v => Triple(Ramp(length / 2), v, length));
            Faulting("null source", length, v => Triple(null, v, length));
            Faulting("below zero", length, v => Backwards(v, -5));
            Faulting("second is short", length, v => ClearBoth(v, new int[length / 3]));
            Faulting("overflow", length, CheckedScale);
            Faulting("sum", length, v => { total = 0; SumIntoStatic(v, 2000); });
            Show("partial sum", total);
        }
    }
}
