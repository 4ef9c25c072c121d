// A null byref or pointer throws NullReferenceException wherever it is used, and so does one a little above null.
// also: run-time
using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Intrinsics;
using System.Text;
using System.Threading;

struct Counter { public long Pad, Count; public void Bump() => Count++; }

static unsafe class Program
{
    static object sink;

    static void Try(string name, Action action)
    {
        try { action(); Console.WriteLine(name + ": returned"); }
        catch (Exception e) { Console.WriteLine(name + ": " + e.GetType().Name); }
    }

    static ref T Null<T>() => ref Unsafe.NullRef<T>();
    static Span<T> Nowhere<T>(int length) => MemoryMarshal.CreateSpan(ref Null<T>(), length);
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;
    static void Bump(ref int value) => value++;
    [MethodImpl(MethodImplOptions.NoInlining)] static void BumpApart(ref int value) => value++;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Sum(int* items, int count)
    {
        int sum = 0;
        for (int i = 0; i < count; i++)
            sum += items[i];
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Sum(ref int origin, nint start, int count)
    {
        int sum = 0;
        for (int i = 0; i < count; i++)
            sum += Unsafe.Add(ref origin, start + i);
        return sum;
    }

    static void Main()
    {
        Try("missing key", () => sink = CollectionsMarshal.GetValueRefOrNullRef(new Dictionary<int, Guid>(), 1).ToString());
        Try("method of a number", () => sink = Null<int>().ToString());
        Try("getter of a struct", () => sink = Null<DateTime>().Year);
        Try("out parameter", () => int.TryParse("5", out Null<int>()));
        Try("out parameter of a generic", () => new Dictionary<int, string>().TryGetValue(1, out Null<string>()));
        Try("in parameter", () => sink = Volatile.Read(in Null<long>()));
        Try("interlocked", () => Interlocked.Increment(ref Null<int>()));
        Try("interlocked reference", () => Interlocked.Exchange(ref Null<string>(), "a"));
        Try("lock taken", () => Monitor.Enter(new object(), ref Null<bool>()));
        Try("resize", () => Array.Resize(ref Null<int[]>(), 2));
        Try("handle", () => sink = default(GCHandle<string>).Target);
        Try("weak handle", () => sink = default(WeakGCHandle<string>).TryGetTarget(out _));

        Try("element of a span", () => sink = Nowhere<int>(5)[3]);
        Try("past the end of an empty one", () => sink = Nowhere<int>(0)[0]);
        Try("element of a slice", () => sink = Nowhere<int>(5).Slice(2)[0]);
        Try("slice read by the framework", () => sink = BinaryPrimitives.ReadInt32BigEndian(Nowhere<byte>(9).Slice(4)));
        Try("search", () => sink = Nowhere<char>(Hide(100)).IndexOf('x'));
        Try("comparison", () => sink = Nowhere<byte>(Hide(3)).SequenceEqual("abc"u8));
        Try("fill", () => Nowhere<int>(Hide(100)).Fill(7));
        Try("clear", () => Nowhere<int>(Hide(10)).Clear());
        Try("copy from", () => Nowhere<int>(Hide(10)).CopyTo(new int[10]));
        Try("copy of nothing", () => Nowhere<int>(Hide(0)).CopyTo(new int[10]));
        Try("to a string", () => sink = Nowhere<char>(Hide(4)).ToString());
        Try("decode", () => sink = Encoding.UTF8.GetString(Nowhere<byte>(Hide(4))));
        Try("vector", () => sink = Vector128.LoadUnsafe(ref Null<int>(), 4));

        Try("element passed on", () => Bump(ref ((int*)null)[3]));
        Try("element passed far", () => BumpApart(ref ((int*)Hide(0))[3]));
        Try("method of an element", () => ((Counter*)null)[2].Bump());
        Try("stepped byref", () => Bump(ref Unsafe.Add(ref Null<int>(), 2)));
        Try("pointer loop", () => sink = Sum(null, Hide(100)));
        Try("empty pointer loop", () => sink = Sum(null, Hide(0)));
        Try("byref loop", () => sink = Sum(ref Null<int>(), 1, Hide(100)));

        int* numbers = (int*)NativeMemory.Alloc(400);
        new Span<int>(numbers, 100).Fill(3);
        Console.WriteLine("an address added to null: " + Sum(ref Null<int>(), (nint)numbers / 4, Hide(100)));
        Console.WriteLine("offset from null: " + Unsafe.ByteOffset(ref Null<long>(), ref Unsafe.Add(ref Null<long>(), 3)));
    }
}
