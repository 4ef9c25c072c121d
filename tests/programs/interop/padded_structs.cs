// Which registers a struct with padding takes. The callee shows where the arguments after it arrived.
using System;
using System.Runtime.InteropServices;
using static Check;

[StructLayout(LayoutKind.Sequential, Size = 16)] struct TwoFloats { public float X, Y; }
[StructLayout(LayoutKind.Sequential, Size = 12)] struct OneDouble { public double X; }
[StructLayout(LayoutKind.Sequential, Size = 16)] struct IntThenFloat { public int I; public float F; }
[StructLayout(LayoutKind.Sequential, Size = 16)] struct FloatThenInt { public float F; public int I; }
[StructLayout(LayoutKind.Sequential, Size = 16)] struct Converted { public bool Flag; public float F; }
[StructLayout(LayoutKind.Explicit)] struct LateDouble { [FieldOffset(8)] public double X; }
[StructLayout(LayoutKind.Explicit, Size = 16)] struct EndsInUnion { [FieldOffset(4)] public float F; [FieldOffset(4)] public int I; }
[StructLayout(LayoutKind.Explicit, Size = 16)] struct OutOfOrder { [FieldOffset(4)] public float F; [FieldOffset(0)] public int I; }
[StructLayout(LayoutKind.Sequential, Size = 10)] struct OddInt { public int I; }
struct FloatAfterPadding { public OddInt Odd; public float F; }
struct HoldsPadded { public TwoFloats Inner; }
[StructLayout(LayoutKind.Sequential, Size = 8)] struct OnlyPadding;
struct Empty;
struct EmptyThenDouble { public Empty Nothing; public double X; }
struct DoubleThenEmpty { public double X; public Empty Nothing; }
[StructLayout(LayoutKind.Sequential, Size = 16)] struct PaddedAfterEmpty { public float F; public Empty Nothing; }
struct DoubleThenPadding { public double X; public OnlyPadding Reserved; }
struct FloatBesideEmpty { public float F; public Empty Nothing; }

static unsafe class Program
{
    const long Mark = 0x1234_5678_9ABC;

    /// <summary>How many integer and float registers came before the marks, as two digits.</summary>
    [UnmanagedCallersOnly]
    static int Registers(long i0, long i1, long i2, double f0, double f1, double f2) =>
        (i0 == Mark ? 0 : i1 == Mark ? 10 : 20) + (f0 == Mark ? 0 : f1 == Mark ? 1 : 2);

    [UnmanagedCallersOnly]
    static Floats MakeFloats() => new(1, 2, 3);

    static void Main()
    {
        void* code = (delegate* unmanaged<long, long, long, double, double, double, int>)&Registers;
        Show(nameof(TwoFloats), ((delegate* unmanaged<TwoFloats, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(OneDouble), ((delegate* unmanaged<OneDouble, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(IntThenFloat), ((delegate* unmanaged<IntThenFloat, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(FloatThenInt), ((delegate* unmanaged<FloatThenInt, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(Converted), ((delegate* unmanaged<Converted, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(LateDouble), ((delegate* unmanaged<LateDouble, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(EndsInUnion), ((delegate* unmanaged<EndsInUnion, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(OutOfOrder), ((delegate* unmanaged<OutOfOrder, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(FloatAfterPadding), ((delegate* unmanaged<FloatAfterPadding, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(HoldsPadded), ((delegate* unmanaged<HoldsPadded, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(OnlyPadding), ((delegate* unmanaged<OnlyPadding, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(Empty), ((delegate* unmanaged<Empty, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(EmptyThenDouble), ((delegate* unmanaged<EmptyThenDouble, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(DoubleThenEmpty), ((delegate* unmanaged<DoubleThenEmpty, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(PaddedAfterEmpty), ((delegate* unmanaged<PaddedAfterEmpty, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(DoubleThenPadding), ((delegate* unmanaged<DoubleThenPadding, long, double, int>)code)(default, Mark, Mark));
        Show(nameof(FloatBesideEmpty), ((delegate* unmanaged<FloatBesideEmpty, long, double, int>)code)(default, Mark, Mark));

        TwoFloats result = ((delegate* unmanaged<TwoFloats>)(delegate* unmanaged<Floats>)&MakeFloats)();
        Show("returned", $"{result.X} {result.Y} {((float*)&result)[2]}");
    }
}
