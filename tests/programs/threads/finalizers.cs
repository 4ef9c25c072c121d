// Finalizers, resurrection, weak and dependent handles, and pinning; a tenth of the garbage may survive.
// also: stress
using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Mortal(int id, Action<Mortal> last)
{
    readonly string name = id.ToString();
    public bool Intact => name == id.ToString();
    ~Mortal() => last(this);
}

static unsafe class Program
{
    const int Count = 1000;
    static object sink;

    static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");
    static bool Most(int count) => count >= Count * 9 / 10 && count <= Count;

    // Builds on a thread that then ends, so that no stack still refers to the garbage.
    static T[] Make<T>(Func<int, T> make)
    {
        T[] made = null;
        var thread = new Thread(() => made = [.. Enumerable.Range(0, Count).Select(make)]);
        thread.Start();
        thread.Join();
        return made;
    }

    static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        for (int i = 0; i < 50_000; i++) sink = new string('x', i % 40);
    }

    static void Main()
    {
        int finalized = 0, damaged = 0, onMain = 0, suppressed = 0, early = 0, main = Environment.CurrentManagedThreadId;
        Make(i => new Mortal(i, m => { finalized++; damaged += m.Intact ? 0 : 1; onMain += Environment.CurrentManagedThreadId == main ? 1 : 0; }).Intact);
        Make(i => { GC.SuppressFinalize(new Mortal(i, _ => suppressed++)); return 0; });
        Mortal[] kept = Make(i => new Mortal(i, _ => early++));
        Collect();
        Collect();
        Show("finalized once", Most(finalized));
        Show("damaged, on main thread, suppressed, reachable", (damaged, onMain, suppressed, early));
        GC.KeepAlive(kept);

        var risen = new ConcurrentQueue<Mortal>();
        var watchers = Make(i => { var m = new Mortal(i, risen.Enqueue); return (Short: new WeakReference(m), Long: new WeakReference(m, true)); });
        Collect();
        Collect();
        Show("resurrected", (Most(risen.Count), risen.All(m => m.Intact)));
        Show("short weak cleared, long weak kept", (Most(watchers.Count(w => !w.Short.IsAlive)), watchers.Count(w => w.Long.IsAlive)));
        Make(_ => { if (risen.TryDequeue(out Mortal m)) GC.ReRegisterForFinalize(m); return 0; });
        Collect();
        Show("finalized again", Most(risen.Count));
        Make(i => risen.TryDequeue(out _));
        Collect();
        Show("finally gone", (risen.Count < Count / 10, Most(watchers.Count(w => !w.Long.IsAlive))));

        var table = new ConditionalWeakTable<object, object[]>();
        object[] keys = Make(i => { var key = new object(); table.Add(key, [key, i.ToString()]); return key; });
        WeakReference[] values = Make(i => { var key = new object(); object[] value = [key]; table.Add(key, value); return new WeakReference(value); });
        DependentHandle[] handles = Make(i => new DependentHandle(keys[i], new[] { i }));
        Collect();
        Show("live keys keep values", keys.Sum(key => table.TryGetValue(key, out object[] value) ? int.Parse((string)value[1]) : -1));
        Show("values do not keep keys", Most(values.Count(w => !w.IsAlive)));
        Show("dependent handles", handles.Sum(h => ((int[])h.Dependent)[0]));
        GC.KeepAlive(keys);

        nint[] strong = Make(i => GCHandle.ToIntPtr(GCHandle.Alloc(new[] { i })));
        var pins = Make(i => { var h = GCHandle.Alloc(new[] { i }, GCHandleType.Pinned); return (Handle: h, Address: h.AddrOfPinnedObject()); });
        int[] immovable = GC.AllocateArray<int>(10, pinned: true);
        int* inside = (int*)Unsafe.AsPointer(ref immovable[9]);
        fixed (char* text = 12345.ToString())
        {
            Collect();
            *inside = 6;
            Show("fixed and pinned arrays", (new string(text), immovable[9]));
        }
        Show("strong handles", strong.Sum(h => ((int[])GCHandle.FromIntPtr(h).Target)[0]));
        Show("pinned handles", (pins.Sum(p => *(int*)p.Address), pins.All(p => p.Handle.AddrOfPinnedObject() == p.Address)));

        WeakReference[] released = Make(i => { var h = GCHandle.FromIntPtr(strong[i]); var w = new WeakReference(h.Target); h.Free(); return w; });
        Collect();
        Show("freed handles release", Most(released.Count(w => !w.IsAlive)));
        sink = new Mortal(0, _ => Console.WriteLine("finalizers must not run at exit"));
    }
}
