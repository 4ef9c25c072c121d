// ComWrappers in both directions, and the lifetimes that reference counts give.
// also: stress
using System;
using System.Collections;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static Check;

class Counter { public int Value; }

sealed class Picky : Counter, ICustomQueryInterface
{
    public CustomQueryInterfaceResult GetInterface(ref Guid id, out nint result)
    {
        result = Value == 0 ? 42 : 0;
        return Value == 3 ? throw new InvalidOperationException() : (CustomQueryInterfaceResult)Value;
    }
}

sealed unsafe class Proxy(nint instance)
{
    public int Add(int amount) => ((delegate* unmanaged<nint, int, int>)(*(void***)instance)[3])(instance, amount);
}

sealed unsafe class Wrappers : ComWrappers
{
    public static readonly Guid CounterId = new("0f6a3c52-8d0b-4c1e-9a57-3b2f1d7e6c10");
    static readonly ComInterfaceEntry* entry = MakeEntry();

    static ComInterfaceEntry* MakeEntry()
    {
        var table = (nint*)NativeMemory.Alloc(4, (nuint)sizeof(nint));
        GetIUnknownImpl(out table[0], out table[1], out table[2]);
        table[3] = (nint)(delegate* unmanaged<ComInterfaceDispatch*, int, int>)&Add;
        var made = (ComInterfaceEntry*)NativeMemory.Alloc((nuint)sizeof(ComInterfaceEntry));
        *made = new ComInterfaceEntry { IID = CounterId, Vtable = (nint)table };
        return made;
    }

    [UnmanagedCallersOnly]
    static int Add(ComInterfaceDispatch* self, int amount) => ComInterfaceDispatch.GetInstance<Counter>(self).Value += amount;

    protected override ComInterfaceEntry* ComputeVtables(object value, CreateComInterfaceFlags flags, out int count)
    {
        count = 1;
        return entry;
    }

    protected override object CreateObject(nint unknown, CreateObjectFlags flags)
    {
        Marshal.QueryInterface(unknown, CounterId, out nint counter);
        Marshal.Release(counter);
        return new Proxy(counter);
    }

    protected override void ReleaseObjects(IEnumerable objects) { }
}

static unsafe class Program
{
    const int Many = 100;
    static readonly Guid TrackerTargetId = new("64bd43f8-bfee-4ec4-b7eb-2935158dae21");
    static readonly Wrappers wrappers = new();

    static void BothDirections()
    {
        var counter = new Counter();
        nint unknown = wrappers.GetOrCreateComInterfaceForObject(counter, CreateComInterfaceFlags.None);
        Show("counts", $"{Marshal.AddRef(unknown)} {Marshal.Release(unknown)}");
        Show("same wrapper", wrappers.GetOrCreateComInterfaceForObject(counter, CreateComInterfaceFlags.None) == unknown);
        Show("object", ComWrappers.TryGetObject(unknown, out object back) && back == counter);
        Show("no such interface", $"{Marshal.QueryInterface(unknown, TrackerTargetId, out nint none):X} {none}");

        var proxy = (Proxy)wrappers.GetOrCreateObjectForComInstance(unknown, CreateObjectFlags.None);
        Show("call", $"{proxy.Add(5)} {counter.Value}");
        Show("same proxy", wrappers.GetOrCreateObjectForComInstance(unknown, CreateObjectFlags.None) == proxy);
        Show("unique proxy", wrappers.GetOrCreateObjectForComInstance(unknown, CreateObjectFlags.UniqueInstance) != proxy);
        Show("unwrapped", wrappers.GetOrCreateObjectForComInstance(unknown, CreateObjectFlags.Unwrap) == counter);
        Show("instance", ComWrappers.TryGetComInstance(proxy, out nint instance) && instance == unknown);
        Show("weak", new WeakReference<Proxy>(proxy).TryGetTarget(out Proxy target) && target == proxy);

        var picky = new Picky();
        unknown = wrappers.GetOrCreateComInterfaceForObject(picky, CreateComInterfaceFlags.None);
        for (picky.Value = 0; picky.Value < 4; picky.Value++)
            Show("custom", $"{Marshal.QueryInterface(unknown, Wrappers.CounterId, out nint found):X} {found == 42} {found == 0}");
    }

    static uint CallSlot(nint instance, int slot) => ((delegate* unmanaged<nint, uint>)(*(void***)instance)[slot])(instance);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static (nint, WeakReference) Expose()
    {
        var counter = new Counter();
        return (wrappers.GetOrCreateComInterfaceForObject(counter, CreateComInterfaceFlags.TrackerSupport), new WeakReference(counter));
    }

    /// <summary>A stale word on the stack may keep one or two alive.</summary>
    static string Alive((nint, WeakReference Weak)[] exposed)
    {
        for (int round = 0; round < 2; round++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return Array.FindAll(exposed, each => each.Weak.IsAlive).Length switch { Many => "all", < Many / 10 => "few", _ => "some" };
    }

    static void Lifetimes()
    {
        var exposed = new (nint Instance, WeakReference Weak)[Many];
        for (int i = 0; i < Many; i++)
            exposed[i] = Expose();
        Show("held by COM", Alive(exposed));
        foreach (ref var each in exposed.AsSpan())
        {
            Marshal.QueryInterface(each.Instance, TrackerTargetId, out each.Instance);
            CallSlot(each.Instance, 3);
            Marshal.Release(each.Instance);
            Marshal.Release(each.Instance);
        }
        Show("held by a tracker", Alive(exposed));
        Array.ForEach(exposed, each => CallSlot(each.Instance, 4));
        Show("released", Alive(exposed));
    }

    static void Main()
    {
        BothDirections();
        Lifetimes();
    }
}
