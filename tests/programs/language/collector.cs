// The collector keeps what is reachable by any kind of root, zeroes what it reuses and frees the rest.
// also: stress
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;

class Node(int value, Node next = null) { public byte Tag = 1; public int Value = value; public Node Next = next; }
struct Entry { public byte Tag; public Node Node; public double Weight; public string Text; }
[InlineArray(3)] struct Three { Entry first; }
class Mortal
{
    public static int Living;
    Mortal() => Living++;
    ~Mortal() => Living--;
    [MethodImpl(MethodImplOptions.NoInlining)] void Touch() => Console.Write("");
    // Small, and called once: an inliner would take it.
    public static void Abandon() { var mortal = new Mortal(); mortal.Touch(); Console.Write(""); mortal.Touch(); }
}
class Holder<T> { public static T Shared; public T Own; }

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static object sink;

    static void Show(string label, object value) => Console.WriteLine($"{label}: {value}");
    static Entry MakeEntry(int n) => new() { Node = new Node(n), Text = n.ToString(), Weight = n };
    static string Text(Entry e) => $"{e.Node.Value}/{e.Text}";

    // Collects, then overwrites freed memory of many sizes so that a lost object shows.
    [MethodImpl(Opaque)]
    static void Churn()
    {
        GC.Collect();
        for (int i = 0; i < 20_000; i++)
        {
            var filler = new int[i % 1000 == 0 ? 100_000 : i % 70];
            Array.Fill(filler, -1);
            sink = filler;
            sink = new Node(-1);
        }
    }

    [MethodImpl(Opaque)] static ref int FieldOnly() => ref new Node(11).Value;
    [MethodImpl(Opaque)] static ref int ElementOnly(int length) => ref Enumerable.Range(0, length).ToArray()[length - 1];
    [MethodImpl(Opaque)] static ref Entry EntryOnly() => ref new[] { MakeEntry(1), MakeEntry(2) }[1];
    [MethodImpl(Opaque)] static ReadOnlySpan<char> TextOnly() => string.Concat("interior ", 12345.ToString()).AsSpan(9);
    [MethodImpl(Opaque)] static Func<int> ClosureOnly() { var node = new Node(13); return () => node.Value; }
    [MethodImpl(Opaque)] static WeakReference[] Garbage() => Enumerable.Range(0, 1000).Select(i => { var n = new Node(i); n.Next = n; return new WeakReference(n); }).ToArray();

    [MethodImpl(Opaque)]
    static object[] Containers()
    {
        Three three = default;
        three[2] = MakeEntry(21);
        var grid = new Entry[3, 3];
        grid[2, 2] = MakeEntry(22);
        Holder<Entry>.Shared = MakeEntry(23);
        return [three, grid, new Holder<Entry?> { Own = MakeEntry(24) }];
    }

    static void Main()
    {
        ref int field = ref FieldOnly();
        ref int small = ref ElementOnly(40);
        ref int large = ref ElementOnly(100_000);
        ref Entry entry = ref EntryOnly();
        ReadOnlySpan<char> text = TextOnly();
        Func<int> closure = ClosureOnly();
        object[] held = Containers();
        Churn();
        Show("interior references", (field, small, large, Unsafe.Subtract(ref large, 99_998), Text(entry), text.ToString(), closure()));
        Three three = (Three)held[0];
        Show("inside structs", (Text(three[2]), Text(((Entry[,])held[1])[2, 2]), Text(Holder<Entry>.Shared), Text(((Holder<Entry?>)held[2]).Own.Value)));

        try { try { throw new Exception(777.ToString()); } finally { Churn(); } }
        catch (Exception e) { Show("exception in flight", e.Message); }

        Node chain = null;
        for (int i = 0; i < 1_000_000; i++) chain = new Node(i, chain);
        Churn();
        long sum = 0;
        for (; chain != null; chain = chain.Next) sum += chain.Value;
        Show("long chain", sum);

        var old = new Node[50_000];
        var table = new Dictionary<int, Entry>();
        Churn();
        for (int i = 0; i < 1_500_000; i++)
        {
            old[i * 7919L % old.Length] = new Node(i, new Node(i ^ 5));
            if (i % 16 == 0) table[i % 4099] = MakeEntry(i);
        }
        Show("old points to young", (old.Sum(n => (long)n.Value + n.Next.Value), table.Values.Sum(e => (long)e.Node.Value + int.Parse(e.Text))));

        int dirty = 0;
        for (int i = 0; i < 200; i++)
        {
            var block = new byte[i % 2 == 0 ? 3_000_000 + i : i * 37];
            if (block.AsSpan().ContainsAnyExcept((byte)0)) dirty++;
            Array.Fill(block, (byte)0xAB);
            sink = block;
        }
        Show("new arrays not zeroed", dirty);

        WeakReference[] weak = Garbage();
        Churn();
        Show("cycles freed", weak.Count(w => !w.IsAlive) >= 900);

        Mortal.Abandon();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Show("left by a method that has returned", Mortal.Living);
    }
}
