// A struct with automatic layout can cross only as the element of an array, with its fields in their declared order.
using System;
using System.Runtime.InteropServices;
using static Check;

[StructLayout(LayoutKind.Auto)] struct Scattered { public byte First; public long Second; public short Third; }
[StructLayout(LayoutKind.Auto)] struct Converted { public bool Flag; public int Number; public char Letter; }
[StructLayout(LayoutKind.Auto)] struct InOrder { public int First, Second; }
struct Holder { [MarshalAs(UnmanagedType.ByValArray, SizeConst = 2)] public Scattered[] Items; }

delegate long Callback([MarshalAs(UnmanagedType.LPArray, SizeConst = 2)] Scattered[] items);

static unsafe class Program
{
    [DllImport("libc")] static extern void memcpy(long[] to, Scattered[] from, nint size);
    [DllImport("libc")] static extern void memcpy([Out] Scattered[] to, long[] from, nint size);
    [DllImport("libc")] static extern void memcpy(int[] to, Converted[] from, nint size);
    [DllImport("libc")] static extern void memcpy(int[] to, InOrder[] from, nint size);
    [DllImport("libc")] static extern void memcpy(double[] to, DateTime[] from, nint size);
    [DllImport("libc")] static extern void memcpy(int[] to, (int, int)[] from, nint size);
    [DllImport("libc")] static extern void memcpy(long[] to, ref Scattered from, nint size);

    static void Main()
    {
        var (longs, ints, doubles) = (new long[6], new int[6], new double[1]);
        Scattered[] items = [new() { First = 1, Second = 2, Third = 3 }, new() { First = 4, Second = 5, Third = 6 }];
        memcpy(longs, items, 48);
        Show("to native", List(Array.ConvertAll(longs, word => (byte)word)));
        memcpy(items, [9, 8, 7], 24);
        Show("from native", (items[0].First, items[0].Second, items[0].Third));
        memcpy(ints, [new Converted { Flag = true, Number = 2, Letter = 'a' }, new Converted { Number = 5 }], 24);
        Show("converted", List(Array.ConvertAll(ints, word => (byte)word)));
        memcpy(ints, [new InOrder { First = 7, Second = 8 }], 8);
        Show("in order", List(ints[..2]));
        memcpy(doubles, [DateTime.UnixEpoch], 8);
        Show("dates", List(doubles));
        Show("inline", Marshal.SizeOf<Holder>());

        Callback callback = received => received[1].Second;
        fixed (long* native = longs)
            Show("callback", ((delegate* unmanaged<long*, long>)Marshal.GetFunctionPointerForDelegate(callback))(native));
        GC.KeepAlive(callback);

        Fails("tuples", () => memcpy(ints, [(1, 2)], 8));
        Fails("alone", () => memcpy(longs, ref items[0], 8));
    }
}
