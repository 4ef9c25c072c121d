// The exceptions that come back from a call through a function pointer, and so do not end the process.
// also: stress
// also: run-time
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static Check;

static unsafe class Program
{
    delegate int Generic(List<int> list);
    delegate int Mismatched([MarshalAs(UnmanagedType.LPStr)] int number);
    delegate int Comparer(nint first, nint second);

    [DllImport("libc")] static extern void qsort(int* items, nint count, nint size, nint compare);
    [DllImport("libc")] static extern void qsort(int[] items, nint count, nint size, Generic compare);

    [UnmanagedCallersOnly]
    static long Crowded(long a, long b, long c, long d, long e, long f, long g, long h, long i)
    {
        try { throw new FormatException($"from {a + b + c + d + e + f + g + h + i}"); }
        finally { Console.WriteLine("the callback's finally"); }
    }

    [UnmanagedCallersOnly]
    static int Refuse(nint self) => throw new NotSupportedException("from a method of IUnknown");

    static void CallThroughTheFramework()
    {
        nint refuse = (nint)(delegate* unmanaged<nint, int>)&Refuse;
        nint* methods = stackalloc nint[] { refuse, refuse, refuse };
        nint unknown = (nint)(&methods);
        Fails("AddRef", () => Marshal.AddRef(unknown));
        Fails("Release", () => Marshal.Release(unknown));
        Fails("QueryInterface", () => Marshal.QueryInterface(unknown, Guid.Empty, out _));
    }

    static void Sort(nint compare)
    {
        int* items = stackalloc int[] { 2, 1 };
        try { qsort(items, 2, sizeof(int), compare); }
        finally { Console.WriteLine($"the caller's finally: {items[0]} {items[1]}"); }
    }

    static void Main()
    {
        Generic generic = list => 7;
        Mismatched mismatched = number => 8;
        nint refused = Marshal.GetFunctionPointerForDelegate(generic);
        Fails("calli", () => ((delegate* unmanaged<nint, int>)refused)(0));
        Fails("mismatch", () => ((delegate* unmanaged<int, int>)Marshal.GetFunctionPointerForDelegate(mismatched))(0));
        Show("round trip", Marshal.GetDelegateForFunctionPointer<Generic>(refused)(null));
        Fails("other type", () => Marshal.GetDelegateForFunctionPointer<Comparer>(refused)(0, 0));
        Fails("from C", () => Sort(refused));
        Fails("as an argument", () => qsort([2, 1], 2, sizeof(int), generic));

        Comparer nesting = (first, second) =>
        {
            Fails("within a callback", () => Sort(refused));
            return *(int*)first - *(int*)second;
        };
        Sort(Marshal.GetFunctionPointerForDelegate(nesting));

        Comparer throwing = (first, second) => throw new InvalidOperationException("from a delegate");
        Fails("direct", () => ((delegate* unmanaged<nint, nint, int>)Marshal.GetFunctionPointerForDelegate(throwing))(0, 0));
        delegate* unmanaged<long, long, long, long, long, long, long, long, long, long> crowded = &Crowded;
        try { crowded(1, 2, 3, 4, 5, 6, 7, 8, 9); }
        catch (FormatException failure) when (failure.Message.Length > 0) { Show("arguments on the stack", failure.Message); }
        CallThroughTheFramework();
        GC.Collect();
        GC.KeepAlive(new Delegate[] { generic, mismatched, nesting, throwing });
    }
}
