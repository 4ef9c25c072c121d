// Floating point: saturating conversions, NaN, signed zero, and no fused, reordered or widened arithmetic.
// also: stress
// also: run-time
using System;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;

    static void Show<T>(string label, Func<T> work)
    {
        try { Console.WriteLine($"{label}: {work()}"); }
        catch (ArithmeticException e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    static (int, uint, long, ulong) Saturate(double d) => ((int)d, (uint)d, (long)d, (ulong)d);
    static (int, uint, long, ulong) Saturate(float f) => ((int)f, (uint)f, (long)f, (ulong)f);
    static (bool, bool, bool, bool, bool, bool) Compare(double a, double b) => (a < b, a <= b, a == b, a != b, !(a > b), !(a >= b));
    static (double, double, double, double) Identities(double x) => (x + 0.0, 0.0 - x, x * 0.0, x - x);
    static double MultiplyAdd(double a, double b, double c) => a * b + c;
    static float MultiplyAdd(float a, float b, float c) => a * b + c;
    static int CheckedInt(double d) => checked((int)d);

    static string Branch(double a, double b)
    {
        if (a < b) return "less";
        if (a >= b) return "not less";
        return "unordered";
    }

    static float Sum(float[] values)
    {
        float sum = 0;
        foreach (float value in values) sum += value;
        return sum;
    }

    static void Main()
    {
        Show("const NaN", () => Saturate(double.NaN));
        Show("const 1e30", () => Saturate(1e30));
        Show("const -1e30f", () => Saturate(-1e30f));
        Show("const 3e9", () => Saturate(3e9));
        Show("const compare", () => Compare(double.NaN, double.NaN));
        Show("const branch", () => Branch(double.NaN, 1));
        Show("const identities", () => Identities(-0.0));
        Show("const checked", () => CheckedInt(2147483648.0));
        Show("const multiply add", () => MultiplyAdd(0.1, 10.0, -1.0));

        double[] edges =
        [
            double.NaN, double.PositiveInfinity, double.NegativeInfinity, 0.0, -0.0, -0.99, -1, 2.5, -3.5,
            2147483647.9, 2147483648, -2147483648.9, -2147483649, 4294967295.5, 4294967296,
            9223372036854775808.0, -9223372036854775808.0, 18446744073709551616.0, double.Epsilon,
        ];
        foreach (double d in Hide(edges))
        {
            Show($"{d} saturates", () => Saturate(d));
            Show($"{d} saturates as float", () => Saturate((float)d));
            Show($"{d} checked int", () => CheckedInt(d));
            Show($"{d} checked uint", () => checked((uint)d));
            Show($"{d} checked long", () => checked((long)d));
            Show($"{d} checked ulong", () => checked((ulong)d));
            Show($"{d} against zero", () => (Compare(d, 0), Branch(d, 0)));
            Show($"{d} identities", () => Identities(d));
            Show($"{d} rounds", () => (Math.Floor(d), Math.Ceiling(d), Math.Truncate(d), Math.Round(d)));
            Show($"{d} min and max", () => (Math.Min(d, 0.0), Math.Max(-0.0, d), double.MaxNumber(d, -5)));
            Show($"{d} others", () => (-d, Math.Abs(d), 1 / d, Math.Sqrt(d), d % 2, 7 % d, d / 3));
        }

        foreach (ulong u in Hide(new ulong[] { 16777217, 9007199254740993, 1UL << 63, ulong.MaxValue, 0x8000000000000401, 0x8000008000000001 }))
            Show($"{u} to floating", () => ((double)u, (float)u, (double)(long)u, (double)(uint)u, (float)(int)u));

        Show("multiply add", () => MultiplyAdd(Hide(0.1), Hide(10.0), Hide(-1.0)));
        Show("float multiply add", () => MultiplyAdd(Hide(0.1f), Hide(10f), Hide(-1f)));
        Show("explicitly fused", () => Math.FusedMultiplyAdd(Hide(0.1), Hide(10.0), Hide(-1.0)));
        Show("no reassociation", () => Hide(1.0) + 1e16 - 1e16);
        Show("no reciprocal", () => Hide(3.0) / 10);
        Show("single precision", () => Hide(16777216f) + 1f + 1f);
        Show("narrow then widen", () => (double)(float)Hide(0.1));
        Show("subnormals", () => (Hide(float.Epsilon) * 3, Hide(2.2250738585072014e-308) / 4));
        Show("equality", () => (Hide(double.NaN).Equals(double.NaN), Hide(0.0).Equals(-0.0), Hide(double.NaN).CompareTo(-1)));

        var values = new float[1000];
        for (int i = 0; i < values.Length; i++) values[i] = i % 7 == 0 ? 1e7f / (i + 1) : 0.37f * i;
        Show("sum in order", () => Sum(values));
    }
}
