// A store is seen through a view of its object as another type, however the view was made and wherever it is passed.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

struct Id { public int Value; }
class Halves { public int Low, High; }
class Whole { public long Bits; }
class Bytes { public byte[] Items = new byte[64]; }
class Shorts { public short[] Items; }

[StructLayout(LayoutKind.Explicit)]
struct Samples { [FieldOffset(0)] public byte[] Bytes; [FieldOffset(0)] public float[] Floats; }

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;

    // Each element type is viewed in just one way, since one view of it would cover for another.
    [MethodImpl(Opaque)] static long Across(long[] view, byte[] bytes, int i) { view[i] = 0; bytes[8 * i] = 5; return view[i]; }
    [MethodImpl(Opaque)] static float Across(float[] view, byte[] bytes, int i) { view[i] = 0; bytes[4 * i + 3] = 64; return view[i]; }
    [MethodImpl(Opaque)] static double Across(double[] view, byte[] bytes, int i) { view[i] = 0; bytes[8 * i + 7] = 64; return view[i]; }
    [MethodImpl(Opaque)] static short Across(short[] view, byte[] bytes, int i) { view[i] = 0; bytes[2 * i] = 9; return view[i]; }
    [MethodImpl(Opaque)] static int Across(Id[] view, int[] numbers, int i, int j) { numbers[i] = 1; view[j].Value = 2; return numbers[i]; }
    [MethodImpl(Opaque)] static int Across(Whole view, Halves halves) { halves.High = 1; view.Bits = 5L << 32; return halves.High; }

    static void Main(string[] args)
    {
        int one = args.Length + 1;
        var (bytes, numbers, halves, holder) = (new byte[64], new int[8], new Halves(), new Bytes());
        Console.WriteLine("array: " + Across(Unsafe.As<long[]>(bytes), bytes, one));
        Console.WriteLine("array of structs: " + Across(Unsafe.As<Id[]>(numbers), numbers, one, one));
        Console.WriteLine("class: " + Across(Unsafe.As<Whole>(halves), halves));
        Console.WriteLine("explicit layout: " + Across(new Samples { Bytes = bytes }.Floats, bytes, one));
        Console.WriteLine("byref: " + Across(Unsafe.As<byte[], double[]>(ref bytes), bytes, one));
        Console.WriteLine("field of a view: " + Across(Unsafe.As<Shorts>(holder).Items, holder.Items, one));
    }
}
