// The structs of peer.c.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

record struct Bytes(sbyte A, sbyte B, sbyte C);
record struct Floats(float X, float Y, float Z);
record struct IntThenDouble(int I, float F, double D);
record struct DoubleThenLong(double D, long L);
record struct Pair<T>(T A, T B);
record struct Large(long A, double B, int C);
record struct Flagged(bool Flag, float F, double D);

[StructLayout(LayoutKind.Sequential, Pack = 1)]
record struct Packed(sbyte A, int B);

[StructLayout(LayoutKind.Explicit)]
record struct Union([field: FieldOffset(0)] float F, [field: FieldOffset(0)] int I);

[InlineArray(4)]
struct Buffer
{
    float item;

    public override string ToString() => $"{this[0]} {this[1]} {this[2]} {this[3]}";
}

struct Person
{
    public string Name;
    [MarshalAs(UnmanagedType.ByValTStr, SizeConst = 6)] public string Code;
    [MarshalAs(UnmanagedType.ByValArray, SizeConst = 2)] public short[] Pair;
    [MarshalAs(UnmanagedType.U1)] public bool Flag;
    public Flagged Inner;

    public static Person Sample => new() { Name = "Zoë", Code = "too long", Pair = [1, 2, 3], Flag = true, Inner = new(true, 1, 2.5) };

    public override string ToString() => $"{Name} {Code} {Check.List(Pair)} {Flag} {Inner}";
}
