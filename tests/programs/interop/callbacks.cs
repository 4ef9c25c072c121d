// The System V convention in both directions, delegates as function pointers, and calls from threads that C started.
// native: peer.c
// also: stress
// also: run-time
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using static Check;
using As = System.Runtime.InteropServices.UnmanagedType;

static unsafe class Program
{
    static void Main()
    {
        Structs();
        Crowding();
        Conversions();
        Identities();
        Threads();
    }

    [DllImport("peer")] static extern Bytes relay_Bytes(int before, Bytes value, double after, delegate* unmanaged<int, Bytes, double, Bytes> next);
    [DllImport("peer")] static extern Floats relay_Floats(int before, Floats value, double after, delegate* unmanaged<int, Floats, double, Floats> next);
    [DllImport("peer")] static extern IntThenDouble relay_IntThenDouble(int before, IntThenDouble value, double after, delegate* unmanaged<int, IntThenDouble, double, IntThenDouble> next);
    [DllImport("peer")] static extern DoubleThenLong relay_DoubleThenLong(int before, DoubleThenLong value, double after, delegate* unmanaged<int, DoubleThenLong, double, DoubleThenLong> next);
    [DllImport("peer")] static extern Large relay_Large(int before, Large value, double after, delegate* unmanaged<int, Large, double, Large> next);
    [DllImport("peer")] static extern Packed relay_Packed(int before, Packed value, double after, delegate* unmanaged<int, Packed, double, Packed> next);
    [DllImport("peer")] static extern Union relay_Union(int before, Union value, double after, delegate* unmanaged<int, Union, double, Union> next);
    [DllImport("peer")] static extern Buffer relay_Buffer(int before, Buffer value, double after, delegate* unmanaged<int, Buffer, double, Buffer> next);
    [DllImport("peer")] static extern Flagged relay_Flagged(int before, Flagged value, double after, NextFlagged next);

    [UnmanagedCallersOnly] static Bytes Next(int before, Bytes value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static Floats Next(int before, Floats value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static IntThenDouble Next(int before, IntThenDouble value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static DoubleThenLong Next(int before, DoubleThenLong value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static Large Next(int before, Large value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static Packed Next(int before, Packed value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static Union Next(int before, Union value, double after) => Seen(before, value, after);
    [UnmanagedCallersOnly] static Buffer Next(int before, Buffer value, double after) => Seen(before, value, after);
    delegate Flagged NextFlagged(int before, Flagged value, double after);

    static T Seen<T>(int before, T value, double after)
    {
        Show("passed", $"{before} {value} {after}");
        return value;
    }

    static void Structs()
    {
        Buffer buffer = default;
        (buffer[0], buffer[1], buffer[2], buffer[3]) = (1, 2, 3, 4);
        Show("returned", relay_Bytes(1, new(2, -3, 4), 5, &Next));
        Show("returned", relay_Floats(1, new(2, 3, 4), 5, &Next));
        Show("returned", relay_IntThenDouble(1, new(2, 3, 4), 5, &Next));
        Show("returned", relay_DoubleThenLong(1, new(2, 3), 5, &Next));
        Show("returned", relay_Large(1, new(2, 3, 4), 5, &Next));
        Show("returned", relay_Packed(1, new(2, 300), 5, &Next));
        Show("returned", relay_Union(1, new() { F = 2 }, 5, &Next));
        Show("returned", relay_Buffer(1, buffer, 5, &Next));
        Show("returned", relay_Flagged(1, new(true, 3, 4), 5, Seen));
    }

    [DllImport("peer")] static extern string crowd_integers(long a, long b, long c, long d, long e, Pair<long> f, long g, DoubleThenLong h, sbyte i);
    [DllImport("peer")] static extern string crowd_floats(double a, double b, double c, double d, double e, double f, double g, Pair<double> h, float i, IntThenDouble j, float k);
    [DllImport("peer")] static extern Large crowd_result(long a, long b, long c, long d, Pair<long> e, long f);
    [DllImport("peer")] static extern void call_crowded(CrowdIntegers integers, CrowdFloats floats);
    delegate void CrowdIntegers(long a, long b, long c, long d, long e, Pair<long> f, long g, DoubleThenLong h, sbyte i);
    delegate void CrowdFloats(double a, double b, double c, double d, double e, double f, double g, Pair<double> h, float i, IntThenDouble j, float k);

    static void Crowding()
    {
        call_crowded(
            (a, b, c, d, e, f, g, h, i) => Show("integers", $"{f} {g} {h} {i} / {crowd_integers(a, b, c, d, e, f, g, h, i)}"),
            (a, b, c, d, e, f, g, h, i, j, k) => Show("floats", $"{h} {i} {j} {k} / {crowd_floats(a, b, c, d, e, f, g, h, i, j, k)}"));
        Show("result", crowd_result(1, 2, 3, 4, new(50, 6), 7));
    }

    [DllImport("peer")] static extern string call_with_text(WithText callback);
    [DllImport("peer")] static extern string call_with_references(WithReferences callback);
    [DllImport("peer")] static extern int call_with_arrays(WithArrays callback);
    delegate string WithText(string narrow, [MarshalAs(As.LPWStr)] string wide, bool flag, char letter);
    delegate void WithReferences(ref string text, out bool flag, ref Person person, StringBuilder buffer);
    delegate void WithArrays([In, Out, MarshalAs(As.LPArray, SizeParamIndex = 1)] int[] items, int count, [MarshalAs(As.LPArray, SizeConst = 2)] string[] words, int[] other);

    static void Conversions()
    {
        Show("text", call_with_text((narrow, wide, flag, letter) => $"{narrow} {wide} {flag} {letter}"));
        Show("references", call_with_references((ref text, out flag, ref person, buffer) =>
        {
            (text, flag, person.Name) = (text + "er", true, person.Name + "ie");
            buffer.Length--;
        }));
        Show("arrays", call_with_arrays((items, count, words, other) =>
        {
            Show("received", $"{List(items)} {List(words)} {List(other)}");
            Array.Reverse(items);
            other[0] = 0;
        }));
    }

    delegate int Step(int value);
    [UnmanagedFunctionPointer(CallingConvention.Cdecl, SetLastError = true)] delegate int Fail(int error);
    record struct Job(Step Function, int Value);

    [DllImport("peer")] static extern Step same(Step step);
    [DllImport("peer")] static extern void work(ref Job job);
    [DllImport("peer")] static extern int on_threads(Delegate step);
    [DllImport("peer")] static extern int on_threads(delegate* unmanaged<int, int> step);

    static void Identities()
    {
        Step step = value => value + 2;
        nint pointer = Marshal.GetFunctionPointerForDelegate(step);
        Show("round trip", $"{pointer == Marshal.GetFunctionPointerForDelegate((Delegate)step)} {ReferenceEquals(same(step), step)} {same(null) == null}");
        nint export = NativeLibrary.GetExport(NativeLibrary.Load("peer", typeof(Program).Assembly, null), "fail");
        Fail fail = Marshal.GetDelegateForFunctionPointer<Fail>(export), again = (Fail)Marshal.GetDelegateForFunctionPointer(export, typeof(Fail));
        Show("native", $"{fail(21)} {Marshal.GetLastPInvokeError()} {fail == again} {Marshal.GetFunctionPointerForDelegate(fail) == export} {(fail + again)(2)}");
        Job job = new(step, 1);
        work(ref job);
        Show("field", $"{job.Value} {job.Function == step}");
        Fails("generic", () => Marshal.GetFunctionPointerForDelegate<Func<int>>(() => 1));
        Fails("not a delegate", () => Marshal.GetDelegateForFunctionPointer<string>(export));

        // Several pages of thunks, of which most are collected and used again.
        var kept = new (Step Step, nint Pointer)[4];
        for (int round = 0; round < kept.Length; round++)
        {
            foreach (int amount in Enumerable.Range(round * 100, 100))
                kept[round].Pointer = Marshal.GetFunctionPointerForDelegate(kept[round].Step = value => value + amount);
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        Show("kept", List(kept.Select(entry => ((delegate* unmanaged<int, int>)entry.Pointer)(1)).ToArray()));
        GC.KeepAlive(kept);
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    static int Increment(int value) => Churn(value);

    static int Churn(int value)
    {
        string text = value.ToString();
        if (value % 20 == 0)
            GC.Collect();
        try { throw new FormatException(text); }
        catch (FormatException e) { return int.Parse(e.Message) + 1; }
    }

    static void Threads() =>
        Show("threads", $"{on_threads((delegate* unmanaged<int, int>)(delegate* unmanaged[Cdecl]<int, int>)&Increment)} {on_threads(new Step(Churn))}");
}
