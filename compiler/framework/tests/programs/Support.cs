// A small support assembly, with one method for each way of binding and a few that fit nothing.
using System;
using System.Collections.Generic;
using Cilc;

static class Support
{
    [Replace("System.Math", "Abs")] static long AbsOfLong(long value) => value;
    [Replace("System.Math")] static double Sqrt(double value) => value;
    [Replace("System.Collections.Generic.List`1")] static List<U> ConvertAll<T, U>(List<T> list, Converter<T, U> convert) => null;
    [Replace("System.Guid", "GetHashCode")] static int Hash(ref Guid guid) => 0;
    [QCall] static void Environment_Exit(int code) { }
    [RuntimeImport("memcmp")] static extern int Compare(nint left, nint right, nuint size);
    [RuntimeExport("cilc_start")] static void Start() { }

    [Replace("System.Math")] static void NoSuchMethod() { }
    [Replace("System.Math")] static float Cbrt(double value) => 0;
    [QCall] static void NoSuchEntryPoint() { }
}
