// Prints what the vector classes and a sample of the instruction sets say of themselves.
using System;
using System.Numerics;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

Console.WriteLine("Vector<byte>.Count " + Vector<byte>.Count);
List("accelerated:", ("Vector", Vector.IsHardwareAccelerated), ("Vector64", Vector64.IsHardwareAccelerated),
    ("Vector128", Vector128.IsHardwareAccelerated), ("Vector256", Vector256.IsHardwareAccelerated),
    ("Vector512", Vector512.IsHardwareAccelerated));
List("supported:", ("Sse42", Sse42.IsSupported), ("Popcnt.X64", Popcnt.X64.IsSupported), ("Avx2", Avx2.IsSupported),
    ("Fma", Fma.IsSupported), ("Bmi2.X64", Bmi2.X64.IsSupported), ("Aes", Aes.IsSupported),
    ("Avx512F", Avx512F.IsSupported), ("Gfni", Gfni.IsSupported), ("AdvSimd", System.Runtime.Intrinsics.Arm.AdvSimd.IsSupported));
Try("Avx2.Add", () => Avx2.Add(Vector256.Create(2), Vector256.Create(3))[7]);
Try("Avx512F.Add", () => Avx512F.Add(Vector512.Create(2), Vector512.Create(3))[15]);

static void List(string label, params (string Name, bool Holds)[] facts)
{
    foreach (var fact in facts) label += fact.Holds ? " " + fact.Name : "";
    Console.WriteLine(label);
}

static void Try(string label, Func<int> compute)
{
    try { Console.WriteLine(label + ": " + compute()); }
    catch (Exception exception) { Console.WriteLine(label + ": " + exception.GetType().Name); }
}
