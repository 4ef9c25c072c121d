// Integer arithmetic that LLVM leaves undefined and .NET defines, on constants and on run-time values.
// also: stress
using System;
using System.Numerics;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;

    static void Show<T>(string label, Func<T> work)
    {
        try { Console.WriteLine($"{label}: {work()}"); }
        catch (ArithmeticException e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    // Each operation is small enough to be inlined and folded once its arguments are known.
    static int Div(int a, int b) => a / b;
    static int Rem(int a, int b) => a % b;
    static long Div(long a, long b) => a / b;
    static long Rem(long a, long b) => a % b;
    static (int, int, int) Shifts(int a, int n) => (a << n, a >> n, a >>> n);
    static (long, long, long) Shifts(long a, int n) => (a << n, a >> n, a >>> n);
    static bool Grows(int a) => a + 1 > a;
    static int DoubleThenHalve(int a) => a * 2 / 2;
    static int CheckedAdd(int a, int b) => checked(a + b);
    static uint CheckedSub(uint a, uint b) => checked(a - b);
    static long CheckedMul(long a, long b) => checked(a * b);
    static int DiscardQuotient(int a, int b) { _ = a / b; return 1; }

    static int StepsUntilWrap(int start)
    {
        int steps = 0;
        for (int i = start; i > 0; i += 1 << 27) steps++;
        return steps;
    }

    static void Main()
    {
        Show("const min / -1", () => Div(int.MinValue, -1));
        Show("const min % -1", () => Rem(int.MinValue, -1));
        Show("const long min / -1", () => Div(long.MinValue, -1));
        Show("const long min % -1", () => Rem(long.MinValue, -1));
        Show("const 0 / 0", () => Div(0, 0));
        Show("const unused quotient", () => DiscardQuotient(1, 0));
        Show("const shift 32", () => Shifts(-9, 32));
        Show("const shift -1", () => Shifts(-9, -1));
        Show("const long shift 65", () => Shifts(-9L, 65));
        Show("const max grows", () => Grows(int.MaxValue));
        Show("const double then halve", () => DoubleThenHalve(0x50000000));
        Show("const checked add", () => CheckedAdd(int.MaxValue, 1));
        Show("const checked sub", () => CheckedSub(0, 1));
        Show("const checked mul", () => CheckedMul(long.MinValue, -1));
        Show("const wrap", () => StepsUntilWrap(1));
        Show("wrap", () => StepsUntilWrap(Hide(1)));
        Show("x / x", () => { int x = Hide(0); return x / x; });
        Show("0 % x", () => 0 % Hide(0));
        Show("x / -1", () => Hide(int.MinValue) / -1);

        foreach (int n in Hide(new[] { 0, 1, 31, 32, 33, 63, 64, -1, int.MinValue }))
            Show($"shift {n}", () => (Shifts(-9, n), Shifts(-9L, n), BitOperations.RotateLeft(0x80000001u, n)));

        foreach (int a in Hide(new[] { int.MinValue, -7, 0, 200, int.MaxValue }))
        {
            foreach (int b in Hide(new[] { -1, 0, 3, int.MinValue }))
            {
                Show($"{a} / {b}", () => (Div(a, b), Rem(a, b)));
                Show($"{a} /u {b}", () => ((uint)a / (uint)b, (uint)a % (uint)b));
                Show($"{a} checked + {b}", () => CheckedAdd(a, b));
                Show($"{a} checked -u {b}", () => CheckedSub((uint)a, (uint)b));
            }
            Show($"{a} by constants", () => (a / 8, a % 8, a / -8, a / 7, a % -7, a / int.MinValue, (uint)a / 7));
            Show($"{a} wraps", () => (Grows(a), DoubleThenHalve(a), -a, a * a));
            Show($"{a} abs", () => Math.Abs(a));
            Show($"{a} bits", () => (int.LeadingZeroCount(a), int.TrailingZeroCount(a), int.PopCount(a)));
            Show($"{a} narrows", () => ((sbyte)a, (byte)a, (short)a, (ushort)a, (int)(char)a));
            Show($"{a} widens", () => ((long)a, (ulong)a, (long)(uint)a, (nuint)a));
        }

        foreach (long a in Hide(new[] { long.MinValue, -1, 255, 256, 1L << 31, 1L << 32, 3037000500 }))
        {
            Show($"{a} checked byte", () => checked((byte)a));
            Show($"{a} checked int", () => checked((int)a));
            Show($"{a} checked uint", () => checked((uint)a));
            Show($"{a} checked ulong", () => checked((ulong)a));
            Show($"{a} unsigned checked int", () => { ulong u = (ulong)a; return checked((int)u); });
            Show($"{a} checked square", () => CheckedMul(a, a));
            Show($"{a} unsigned checked square", () => { ulong u = (ulong)a; return checked(u * u); });
            Show($"{a} high product", () => (Math.BigMul(a, -3, out long low), low));
        }

        Show("small types wrap", () =>
        {
            byte b = Hide<byte>(250); sbyte s = Hide<sbyte>(127); ushort u = Hide<ushort>(65535);
            b += 10; s++;
            return (b, s, (sbyte)(s >>> 1), u * u, ~b, (sbyte)(s / -1));
        });
    }
}
